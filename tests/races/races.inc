<?php

use Scheduler\Isolation;

/** Runs the job as two tasks, and prints the variables that are reported for the first time. */
function check(string $title, callable $job, ?callable $other = null): void
{
    $before = count(Isolation::races());
    (new Scheduler())->all([fn () => $job('a'), fn () => ($other ?? $job)('b')]);
    $names = array_column(array_slice(Isolation::races(), $before), 'name');
    sort($names);
    echo $title, ': ', $names ? implode(', ', $names) : 'quiet', "\n";
}

function pause(): void
{
    (new Scheduler())->yield();
}
