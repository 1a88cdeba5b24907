<?php

declare(strict_types=1);

namespace Scheduler;

/** Bounds how many tasks do something at once. Waiters are served in order, and a cancelled one loses no permit. */
final class Semaphore
{
    public function __construct(int $permits = 1) {}

    /** Waits for a permit. */
    public function acquire(): void {}

    /** Gives a permit back, to the longest waiter if there is one. */
    public function release(): void {}

    /**
     * Holds a permit while $fn runs, however it ends.
     *
     * @template T
     * @param callable(): T $fn
     * @return T
     */
    public function with(callable $fn): mixed {}
}
