--TEST--
The earliest deadline wins and is reported by its own timeout()
--FILE--
<?php
use Scheduler\{Deferred, TimeoutException};

require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $nest = function (string $title, float $outer, float $inner, callable $body) use ($scheduler) {
        section($title);
        $start = $scheduler->now();
        attempt('outer', fn () => $scheduler->timeout($outer, function () use ($scheduler, $inner, $body) {
            try {
                return $scheduler->timeout($inner, $body);
            } catch (TimeoutException) {
                echo "inner timed out\n";
                return after(1, 'fallback')();
            }
        }));
        show('at', since($start));
    };
    $slowCleanUp = function () use ($scheduler) {
        try {
            $scheduler->sleep(INF);
        } finally {
            $scheduler->sleep(0.8);
        }
    };

    $nest('inner first', 10, 2, after(INF, null));
    $nest('outer first', 2, 10, after(INF, null));
    $nest('inner first, then outer', 2.5, 2, after(INF, null));
    $nest('equal', 2, 2, after(INF, null));
    $nest("inner passes during the outer's clean-up", 2, 2.5, $slowCleanUp);
    $nest("outer passes during the inner's clean-up", 2.5, 2, $slowCleanUp);
    $nest("before a wait's own timeout", 2, 10, fn () => (new Deferred())->await(5));
    $nest("before a group's own timeout", 2, 10, fn () => $scheduler->all([after(INF, null)], 5));

    section('cancelling the task is not a timeout');
    $task = $scheduler->spawn(fn () => $scheduler->timeout(2.5, $slowCleanUp));
    $scheduler->sleep(2);
    $task->cancel();
    attempt('task', $task->await(...));

    section('clean-up can have a deadline of its own');
    $task = $scheduler->spawn(function () use ($scheduler) {
        try {
            $scheduler->sleep(INF);
        } finally {
            attempt('goodbye', fn () => $scheduler->timeout(0.25, after(INF, null)));
        }
    });
    $scheduler->yield();
    $task->cancel();
    attempt('task', $task->await(...));
});
?>
--EXPECT--
-- inner first
inner timed out
outer: "fallback"
at: 3
-- outer first
outer: throws TimeoutException
at: 2
-- inner first, then outer
inner timed out
outer: throws TimeoutException
at: 2.5
-- equal
outer: throws TimeoutException
at: 2
-- inner passes during the outer's clean-up
outer: throws TimeoutException
at: 2.8
-- outer passes during the inner's clean-up
outer: throws TimeoutException
at: 2.5
-- before a wait's own timeout
outer: throws TimeoutException
at: 2
-- before a group's own timeout
outer: throws TimeoutException
at: 2
-- cancelling the task is not a timeout
task: throws CancelledError
-- clean-up can have a deadline of its own
goodbye: throws TimeoutException
task: throws CancelledError
