<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;
use Scheduler\Rules\Members;
use Scheduler\Semaphore;
use WeakMap;

/** Keeps unrelated tasks out of a transaction on SQLite or SQL Server. The extension does so for MySQL and PostgreSQL. */
final class Turns
{
    /** @var ?WeakMap<object, Semaphore> Each connection's turn outside transactions. */
    private static ?WeakMap $outermost = null;

    public static function areNeededBy(object $connection): bool
    {
        return !\in_array($connection->getDriverName(), ['mysql', 'mariadb', 'pgsql'], true);
    }

    /** Returns the turn to release, or null if the driver needs none. */
    public static function take(object $connection): ?Semaphore
    {
        if (!self::areNeededBy($connection)) {
            return null;
        }
        if (self::$outermost === null) {
            self::$outermost = new WeakMap();
            Own::on('end', self::rollBackAbandoned(...));
        }
        $outermost = self::$outermost[$connection] ??= new Semaphore();
        $level = Level::innermost($connection);
        while ($level !== null && $level->turn === null) {
            $level = $level->parent;
        }
        $turn = $level->turn ?? $outermost;
        $turn->acquire();
        return $turn;
    }

    /** A statement need not hold the turn. If it parks, the extension keeps it out of a transaction begun meanwhile. */
    public static function await(object $connection): void
    {
        if (isset(self::$outermost[$connection])) {
            self::take($connection)?->release();
        }
    }

    /** Keeps other tasks off the connection, for work that depends on its last statement or its session. */
    public static function alone(object $connection, Closure $work): mixed
    {
        Membership::update($connection);
        $turn = self::take($connection);
        if ($turn === null) {
            return Connections::onOnePdo($connection, $work);
        }
        // A level of the same depth, which is no transaction.
        $level = Level::push($connection, Members::get($connection, 'transactions'), null);
        $level->turn = new Semaphore();
        try {
            return $work();
        } finally {
            $level->end();
            if (Level::innermost($connection) === $level) {
                $level->pop();
            }
            $turn->release();
        }
    }

    /** What a task leaves open would keep the turn for good. */
    private static function rollBackAbandoned(): void
    {
        foreach (Own::$transactions as $level) {
            for ($outermost = null; $level?->task === Own::$task && $level->held !== null; $level = $level->parent) {
                $outermost = $level;
            }
            $outermost?->connection->rollBack($outermost->depth - 1);
        }
    }
}
