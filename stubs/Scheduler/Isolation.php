<?php

declare(strict_types=1);

namespace Scheduler;

use LogicException;
use ValueError;

/**
 * Makes state that other code keeps follow the task.
 *
 * A registered variable has one value for each task, and one for the code outside tasks. A child starts with a copy
 * of its spawner's. Registering lasts for the request, and a second time does nothing.
 */
final class Isolation
{
    private function __construct() {}

    /**
     * @param object|class-string $owner An object, or a class for its static properties. It is not kept alive.
     * @throws ValueError A property is unknown, readonly or virtual. Then none is registered.
     */
    public static function properties(object|string $owner, string ...$names): void {}

    /** @param string ...$names Without the `$`. They need not exist yet. */
    public static function globals(string ...$names): void {}

    /**
     * @param string $function As `function` or `Class::method`.
     * @throws ValueError The function or one of the static variables is unknown. Then none is registered.
     */
    public static function statics(string $function, string ...$names): void {}

    /**
     * Runs $fn with no other task in between. Blocking calls block, and obey the task's deadline.
     * A wait that needs another task is an Error.
     *
     * @template T
     * @param callable(): T $fn
     * @return T
     */
    public static function atomic(callable $fn): mixed {}

    /** @param string ...$functions Each as `function`, `Class::method`, `Class::*` or `Namespace\*`. */
    public static function atomicIn(string ...$functions): void {}

    /**
     * The races that the request has had so far, one for each variable.
     *
     * @return list<array{name: string, tasks: array{string, string}, sites: array{string, string, string}, wait: ?string, fix: string}>
     * @throws LogicException PHP was started without `fiber_scheduler.races=1`.
     */
    public static function races(): array {}

    /** @param string ...$names Variables whose races are meant, as reports name them. `*` stands for any text. */
    public static function ignoreRaces(string ...$names): void {}
}
