<?php

declare(strict_types=1);

namespace Scheduler;

/** The children of one {@see \Scheduler::scope()} call, none of which outlives it. */
final class Scope
{
    private function __construct() {}

    /**
     * Queues a child. It is an Error once the scope has ended.
     *
     * @template T
     * @param callable(): T $task
     * @return Task<T>
     */
    public function spawn(callable $task, ?string $name = null): Task {}

    /** Cancels the children, but not the scope's body. */
    public function cancel(): void {}
}
