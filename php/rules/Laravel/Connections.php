<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;
use Scheduler\Isolation;
use Scheduler\Rules\Call;

/** A Connection connects once for all tasks. When one of them reconnects it, the others finish on the old PDO. */
final class Connections
{
    public static function run(Call $call): mixed
    {
        Membership::update($call->object);
        Turns::await($call->object);
        return $call->proceed();
    }

    public static function writer(Call $call): mixed
    {
        $id = spl_object_id($call->object);
        $level = Own::$transactions[$id] ?? null;
        $pdo = ($level !== null && $call->get('transactions') > 0 ? $level->pdo : null) ?? Own::$pinned[$id] ?? null;
        if ($pdo !== null) {
            // Only for what it notes about the side in use.
            $call->object->getRawPdo() instanceof Closure || $call->proceed();
            return $pdo;
        }
        $pdo = self::connectOnce($call, 'pdo');
        if (\array_key_exists($id, Own::$pinned)) {
            Own::$pinned[$id] = $pdo;
        }
        return $pdo;
    }

    public static function connectOnce(Call $call, string $property): mixed
    {
        if (!$call->get($property) instanceof Closure) {
            return $call->proceed();
        }
        return Flight::alone(spl_object_id($call->object) . " connects {$property}", static function () use (
            $call,
        ): mixed {
            // Another task may have disconnected it meanwhile.
            $call->object->reconnectIfMissingConnection();
            return $call->proceed();
        });
    }

    /** Runs $work with the first PDO that it gets, unless it reconnects itself. */
    public static function onOnePdo(object $connection, Closure $work): mixed
    {
        $outer = Own::$pinned;
        Own::$pinned[spl_object_id($connection)] = null;
        try {
            return $work();
        } finally {
            Own::$pinned = $outer;
        }
    }

    public static function replaced(object $connection): void
    {
        if (isset(Own::$pinned[$id = spl_object_id($connection)])) {
            Own::$pinned[$id] = null;
        }
        Transactions::settle($connection);
    }

    /** Before Laravel 12, the grammar has a copy of the table prefix. */
    public static function isolateGrammar(object $connection): void
    {
        $grammar = $connection->getQueryGrammar();
        if ($grammar !== null && property_exists($grammar, 'tablePrefix')) {
            Isolation::properties($grammar, 'tablePrefix');
        }
    }
}
