<?php

declare(strict_types=1);

require_once __DIR__ . '/core.php';

/** Lets the other tasks run. Outside tasks it does nothing. */
function pause(int $turns = 1): void
{
    for ($turn = 0; $turn < $turns; $turn++) {
        Scheduler::current()?->yield();
    }
}

/** A value whose conversion to a string waits. */
final class SlowLabel
{
    public function __construct(
        public string $text,
    ) {}

    public function __toString(): string
    {
        pause();

        return $this->text;
    }
}

/**
 * Makes the jobs twice, runs them one by one and then as tasks, and prints whether the outcomes are the same.
 *
 * @param Closure(): list<Closure> $makeJobs
 */
function compareWithSerial(string $label, Closure $makeJobs): void
{
    $caught = static fn(Closure $job): Closure => static function () use ($job): mixed {
        try {
            return $job();
        } catch (Throwable $error) {
            return $error::class . ': ' . $error->getMessage();
        }
    };
    $serial = array_map(static fn(Closure $job): mixed => $caught($job)(), $makeJobs());
    $tasks = (new Scheduler())->all(array_map($caught, $makeJobs()));
    $text = static fn(array $outcomes): string => var_export($outcomes, true);
    echo $label, ': ', $text($tasks) === $text($serial) ? 'as serial' : "{$text($tasks)}\nnot {$text($serial)}", "\n";
}
