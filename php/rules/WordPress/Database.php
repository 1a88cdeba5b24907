<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Error;
use mysqli;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use Scheduler\Rules\Members;
use Scheduler\Rules\Spawner;
use Throwable;
use WeakMap;
use wpdb;

/**
 * `$wpdb`'s connection. Each task has its own `dbh`, so that no reconnect changes it in the middle of a query.
 * A task that finds its connection gone moves to the newest one.
 */
final class Database
{
    /** @var ?WeakMap<wpdb, mixed> The newest connection of each. */
    private static ?WeakMap $newest = null;

    public static function adopt(wpdb $wpdb): void
    {
        self::$newest ??= new WeakMap();
        self::$newest[$wpdb] = Members::get($wpdb, 'dbh');
        Transaction::of($wpdb)?->end();
        $state = Standing::stateOf(self::$newest[$wpdb]);
        if ($state === 'transaction' || $state === 'chained') {
            Transaction::begin($wpdb)->isChained = $state === 'chained';
        }
        self::skipSpareResults($wpdb);
    }

    public static function query(Call $call): mixed
    {
        $result = $call->proceed();
        /** @var wpdb $wpdb */
        $wpdb = $call->object;
        self::skipSpareResults($wpdb);
        if ($result === false) {
            return false;
        }
        Transaction::follow($wpdb, $sql = (string) $wpdb->last_query);
        // It succeeds on a connection that was cut, and without autocommit no later statement may replace that.
        if (Transaction::of($wpdb)?->isChained === true && Transaction::isRollback($sql)) {
            $wpdb->check_connection(false);
        }
        return $result;
    }

    public static function reconnect(Call $call): mixed
    {
        /** @var wpdb $wpdb */
        $wpdb = $call->object;
        $transaction = Transaction::of($wpdb);
        $connection = $call->get('dbh');
        if ($transaction === null || !$connection instanceof mysqli || !self::isOpen($connection)) {
            $transaction?->end();
            return self::moveOn($call, $wpdb);
        }
        if ($connection->query('DO 1') !== false) {
            return true;
        }
        if (!Transaction::isRollback((string) $wpdb->last_query)) {
            $call->set('last_error', "{$connection->error}. Its transaction is gone, and must be rolled back");
            $call->invoke('print_error', $call->get('last_error'));
            return false;
        }
        $isConnected = self::moveOn($call, $wpdb);
        $connection = $call->get('dbh');
        if ($transaction->isChained && $connection instanceof mysqli) {
            $connection->autocommit(false);
        }
        return $isConnected;
    }

    private static function moveOn(Call $call, wpdb $wpdb): mixed
    {
        return Lock::with($wpdb, static function () use ($call, $wpdb): mixed {
            $lost = $call->get('dbh');
            if (self::isOpen($newest = self::$newest[$wpdb] ?? null)) {
                $call->set('dbh', $newest);
            }
            try {
                $isConnected = $call->proceed();
            } catch (Throwable $error) {
                // The new one may have had only part of its set-up.
                $call->set('dbh', $lost);
                throw $error;
            }
            self::$newest[$wpdb] = $call->get('dbh');
            return $isConnected;
        });
    }

    /** @return list<array{wpdb, mysqli}> The connections that the task starts with. */
    public static function beginTask(): array
    {
        $connections = [];
        foreach (self::$newest ?? [] as $wpdb => $_) {
            // The next query frees it, and it is the spawner's.
            Members::set($wpdb, 'result', null);
            $connection = Members::get($wpdb, 'dbh');
            if ($connection instanceof mysqli) {
                $connections[] = [$wpdb, $connection];
            }
        }
        return $connections;
    }

    /** @param list<array{wpdb, mysqli}> $connections If the task has closed one, its spawner gets the replacement. */
    public static function endTask(array $connections, Spawner $spawner): void
    {
        foreach ($connections as [$wpdb, $old]) {
            $new = Members::get($wpdb, 'dbh');
            if ($new !== $old && !self::isOpen($old)) {
                self::$newest[$wpdb] = $new;
                $spawner->run(static fn() => Members::set($wpdb, 'dbh', $new));
            }
        }
    }

    private static function isOpen(mixed $connection): bool
    {
        try {
            return $connection instanceof mysqli && $connection->protocol_version > 0;
        } catch (Error) {
            return false;
        }
    }

    /** WordPress leaves a procedure's further results to the next query, which may now be another task's. */
    private static function skipSpareResults(wpdb $wpdb): void
    {
        if (preg_match('/^\s*call\b/i', (string) $wpdb->last_query) === 1) {
            $connection = Members::get($wpdb, 'dbh');
            if (!$connection instanceof mysqli || !self::isOpen($connection)) {
                return;
            }
            while ($connection->more_results() && $connection->next_result()) {
                $connection->store_result();
            }
        }
    }
}
