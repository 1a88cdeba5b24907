<?php

declare(strict_types=1);

namespace Scheduler;

use Throwable;

/**
 * A handle to a task. Dropping it does not stop the task.
 *
 * @template-covariant T
 */
final class Task
{
    private function __construct() {}

    /** @return ?Task<mixed> The running task, or null outside tasks. */
    public static function current(): ?Task {}

    /**
     * Calls $wrap in the spawner at every spawn. What it returns runs as the task. The first registered is outermost.
     *
     * @param callable(callable(): mixed): (callable(): mixed) $wrap
     */
    public static function around(callable $wrap): void {}

    /**
     * Returns the task's result, or rethrows what ended it.
     *
     * @return T
     * @throws TimeoutException The timeout ends the wait, not the task.
     */
    public function await(?float $timeout = null): mixed {}

    /**
     * Throws {@see CancelledError} at the task's current or next wait, once.
     * A task that has not started never starts, and a finished one is not affected.
     */
    public function cancel(): void {}

    public function isDone(): bool {}

    public function state(): TaskState {}

    /** Null until the task fails or ends cancelled. Reading a failure counts as observing it. */
    public function error(): ?Throwable {}

    /** The name given at spawn, else one made from the task's id. */
    public function name(): string {}
}
