<?php

declare(strict_types=1);

namespace Scheduler\Internal;

/**
 * A moment in one task, at which a callback was registered.
 *
 * @internal Only the extension's own rules and its adapter for Guzzle may use it.
 */
final class Origin
{
    private function __construct() {}

    /** Whether the request has used the scheduler. If so, the adapter is loaded. */
    public static function adaptsGuzzle(): bool {}

    public static function here(): Origin {}

    public static function outsideTasks(): Origin {}

    /** Whether a hooked call would park here. */
    public static function canPark(): bool {}

    public static function shielded(callable $fn): mixed {}

    public static function withoutSwitching(callable $fn): mixed {}

    /** The task's number, or 0 outside tasks. */
    public function task(): int {}

    /** The same, but a stand-in counts as code outside tasks. */
    public function owner(): int {}

    /** Whether the task, or a timeout or group around this moment, has thrown its cancellation since. */
    public function isCancelled(): bool {}

    public function isRunning(): bool {}

    /** Never true for code outside tasks. */
    public function hasEnded(): bool {}

    /** Calls $fn with that task's locals, and out of reach of the running task's cancellation. */
    public function run(callable $fn): mixed {}
}
