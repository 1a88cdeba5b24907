<?php

declare(strict_types=1);

namespace Scheduler\Internal;

/**
 * @internal Which tasks have written to an object's declared properties, for the extension's framework rules.
 *
 * Each switch looks at every watched object of its realm. It works only while some variable is isolated.
 */
final class Writes
{
    private function __construct() {}

    /** The running task's number, and 0 outside tasks. */
    public static function writer(): int {}

    /** Starts afresh, with no writers. It does not keep the object alive. */
    public static function watch(mixed $object): void {}

    public static function unwatch(mixed $object): void {}

    public static function note(mixed $object, int $writer): void {}

    /** @return list<int> */
    public static function writers(mixed $object): array {}

    /** Whether the running task is among the writers of any object. */
    public static function hasWritten(): bool {}
}
