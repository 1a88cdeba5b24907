<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Scheduler\Internal\Standing;
use Scheduler\Rules\Members;
use WeakMap;

/** A task inherits Laravel's count of transactions. This corrects it where the task is not really in them. */
final class Membership
{
    /** @var ?WeakMap<object, true> */
    private static ?WeakMap $connections = null;

    public static function watch(object $connection): void
    {
        if (self::$connections === null) {
            self::$connections = new WeakMap();
            Own::on('spawn', self::noteUnseen(...));
            Own::on('start', self::leaveUnjoined(...));
        }
        self::$connections[$connection] = true;
    }

    /** Call this before each use of the connection. */
    public static function update(object $connection): void
    {
        if (Own::$transactions !== []) {
            self::leaveEnded($connection);
        }
        if (Level::$outside !== []) {
            self::joinOutside($connection);
        }
        if (Own::$flights !== []) {
            Flight::noteUseOf(spl_object_id($connection));
        }
    }

    /** A task may outlive the transaction that it was spawned in. */
    public static function leaveEnded(object $connection): void
    {
        for ($level = Level::innermost($connection); $level?->isOver;) {
            $level = $level->pop();
            Members::set($connection, 'transactions', $level->depth ?? 0);
        }
    }

    /** A transaction that is begun outside tasks is open to those that were spawned before it, too. */
    private static function joinOutside(object $connection): void
    {
        $id = spl_object_id($connection);
        $level = Level::$outside[$id] ?? null;
        if ($level === null || $level->isOver || isset(Own::$transactions[$id]) || !$level->pdo?->inTransaction()) {
            return;
        }
        Own::$transactions[$id] = $level;
        Members::set($connection, 'transactions', $level->depth);
        $manager = Members::get($connection, 'transactionsManager');
        if ($manager !== null) {
            CommitCallbacks::joinOutside($manager, (string) $connection->getName());
        }
    }

    /** Finds the transactions that were begun before the first spawn. */
    private static function noteUnseen(): void
    {
        foreach (self::$connections as $connection => $_) {
            $depth = Members::get($connection, 'transactions');
            for ($known = Level::innermost($connection)->depth ?? 0; $known < $depth; $known++) {
                Level::push($connection, $known + 1, $connection->getRawPdo());
            }
        }
    }

    /** A detached task does not join its spawner's transaction. */
    private static function leaveUnjoined(): void
    {
        foreach (Own::$transactions as $id => $level) {
            $connection = $level->connection;
            if (self::joins($level)) {
                continue;
            }
            unset(Own::$transactions[$id]);
            Members::set($connection, 'transactions', 0);
            $manager = Members::get($connection, 'transactionsManager');
            if ($manager !== null) {
                CommitCallbacks::leave($manager, $connection->getName());
            }
        }
    }

    private static function joins(Level $level): bool
    {
        if (!Turns::areNeededBy($level->connection)) {
            return $level->pdo?->inTransaction() ?? true;
        }
        while ($level->parent !== null) {
            $level = $level->parent;
        }
        return $level->task === null || Standing::kinship() === 'child';
    }
}
