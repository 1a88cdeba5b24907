<?php

declare(strict_types=1);

namespace Scheduler\Internal;

use Closure;

/**
 * What the statements that are added to a framework's methods call.
 * Keys are in lower case: "class", "class::method" and "function()".
 *
 * @internal Only the extension's own rules may use it.
 */
final class Seam
{
    /** @var ?array<string, Closure> What each armed seam runs. */
    public static $advice;

    private function __construct() {}

    /** Applies the rules for a class or function, if the request has spawned. */
    public static function declared(string $key): void {}

    /** False if the calling function is running beneath its own advice. */
    public static function isOutermost(): bool {}

    /** @return ?array{Closure, array<array-key, mixed>, ?object, string} The calling function, its arguments, object and class. */
    public static function call(): mixed {}

    /** Whether the method or function was compiled with its seam. */
    public static function exists(string $key): bool {}

    /**
     * @param array<string, mixed> $classes Classes and traits, as keys.
     * @return array<string, list<object>>
     */
    public static function instancesOf(array $classes): array {}

    /**
     * @template T
     * @param object $owner
     * @param callable(): T $fn
     * @return T
     */
    public static function locked(mixed $owner, callable $fn): mixed {}

    /** Makes hooked calls block beneath `function`, `Class::method`, `Class::*` or `prefix*`. */
    public static function blockBeneath(string $pattern): void {}

    /** Calls $fn, which must not wait, with that task's isolated variables. False if the task has ended. */
    public static function withVariablesOf(Origin $origin, callable $fn): bool {}

    /**
     * For advice around a destructor. Before PHP 8.4 too, calls in $fn park wherever they would from then on.
     *
     * @template T
     * @param callable(): T $fn
     * @return T
     */
    public static function parking(callable $fn): mixed {}

    /** Turns off exchanges on a stream or Socket where the rule itself keeps tasks apart, and sees to cancellations. */
    public static function multiplexed(mixed $socket): void {}

    public static function log(string $message): void {}
}
