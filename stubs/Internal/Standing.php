<?php

declare(strict_types=1);

namespace Scheduler\Internal;

use Scheduler\Task;

/** @internal How the running code stands to other tasks and to its deadlines, for the extension's framework rules. */
final class Standing
{
    private function __construct() {}

    /** @return 'child'|'detached'|'background'|null Null outside tasks, and in the hidden task that stands in there. */
    public static function kinship(): ?string {}

    /** Tasks of different realms share no services, like processes. Those of realm 0 may serve any. */
    public static function realm(): int {}

    /** Puts the running task, and those that it goes on to spawn, in a realm of their own. */
    public static function enterRealm(): void {}

    /**
     * The numbers of the tasks that lead to the running one, which sort as serial code would have run them.
     *
     * @return ?list<int> Empty outside tasks and for the first task of a realm. Null if one of those has ended.
     */
    public static function ancestry(): ?array {}

    /** Whether it, or its spawner before it, has received from a channel, or awaited a task or a `Deferred`. */
    public static function hasListened(): bool {}

    public static function forgetListening(): void {}

    /** Like `shield()`, but once the running code is stopped, `$fn` has only the grace period. */
    public static function finish(callable $fn): mixed {}

    public static function canWait(): bool {}

    /** Whether the running code is being stopped, or will be at its next wait. */
    public static function isStopping(): bool {}

    /** Whether it has been stopped already, so that what it does now is clean-up. */
    public static function isCleaningUp(): bool {}

    /** Whether all other tasks wait for each other, and none for time or the outside world. Other realms do not count. */
    public static function areOthersStuck(): bool {}

    /** @param ?Task $task Null for the code outside tasks. */
    public static function isWaitingForMe(?Task $task = null): bool {}

    public static function isWaitingForConnection(Task $task): bool {}

    /**
     * What is known, without asking the server, of the connection that a `PDO` or `mysqli` has for the running code.
     *
     * @return 'idle'|'transaction'|'chained'|'lost'|null Without autocommit, transactions are chained. One that has
     *     yet to connect is lost. Null for other values, and for drivers other than MySQL's and PostgreSQL's.
     */
    public static function stateOf(mixed $connection): ?string {}
}
