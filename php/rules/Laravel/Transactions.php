<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use PDO;
use PDOException;
use Scheduler\CancelledError;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;
use Scheduler\Rules\Members;
use Scheduler\Semaphore;

/** Keeps a {@see Level} for each transaction that Laravel counts. */
final class Transactions
{
    public static function begin(Call $call): mixed
    {
        $connection = $call->object;
        self::settle($connection);
        Membership::update($connection);
        $turn = Turns::take($connection);
        try {
            $pdo = Connections::onOnePdo($connection, static fn(): mixed => self::beginOnPdo($call));
            $level = Level::push($connection, $call->get('transactions') + 1, $pdo);
            // One that is begun outside tasks is open to all.
            if (Own::$task !== null && $turn !== null) {
                [$level->held, $level->turn, $turn] = [$turn, new Semaphore(), null];
            }
            return null;
        } finally {
            $turn?->release();
        }
    }

    public static function fire(Call $call): void
    {
        match ($call->argument(0)) {
            'committing' => Turns::await($call->object),
            'committed', 'rollingBack' => self::settle($call->object),
            default => null,
        };
    }

    /** After a commit that was cut, Laravel would only count the transaction as over, and none could begin again. */
    public static function abandon(Call $call): void
    {
        [$connection, $error] = [$call->object, $call->argument(0)];
        if ($error instanceof CancelledError) {
            $connection->rollBack();
            throw $error;
        }
        $pdo = Level::innermost($connection)?->pdo;
        if (
            $pdo === null
            || $connection->transactionLevel() !== 1
            || !$call->invoke('causedByLostConnection', $error)
        ) {
            return;
        }
        self::rollBackQuietly($pdo);
    }

    public static function settleAfter(Call $call): mixed
    {
        Membership::leaveEnded($call->object);
        try {
            return $call->proceed();
        } finally {
            self::settle($call->object);
        }
    }

    /** Ends the levels that Laravel no longer counts. */
    public static function settle(object $connection): void
    {
        $level = Level::innermost($connection);
        $depth = $level === null ? 0 : Members::get($connection, 'transactions');
        for ($outermost = null; $level !== null && $level->depth > $depth; $level = $level->pop()) {
            $level->end();
            $outermost = $level;
        }
        if ($depth > 0 && $outermost?->task !== null && $connection->getDriverName() !== 'sqlsrv') {
            self::releaseSavepoint($outermost);
        }
    }

    /** A PDO that was lost in a transaction refuses to begin another, with an error that Laravel does not reconnect for. */
    private static function beginOnPdo(Call $call): mixed
    {
        $connection = $call->object;
        try {
            $call->proceed();
        } catch (CancelledError $cancellation) {
            // A BEGIN that was cut counts as open, and Laravel would not roll it back.
            $pdo = $call->get('transactions') === 0 ? Own::$pinned[spl_object_id($connection)] : null;
            self::rollBackQuietly($pdo);
            throw $cancellation;
        } catch (PDOException $error) {
            $pdo = Own::$pinned[spl_object_id($connection)];
            if ($call->get('transactions') !== 0 || Standing::stateOf($pdo) !== 'lost') {
                throw $error;
            }
            Own::$pinned[spl_object_id($connection)] = null;
            $connection->getRawPdo() === $pdo && $connection->reconnect();
            $call->proceed();
        }
        return $connection->getPdo();
    }

    private static function rollBackQuietly(?PDO $pdo): void
    {
        try {
            $pdo?->inTransaction() && $pdo->rollBack();
        } catch (PDOException) {
            // That still tells a pool that the transaction is over.
            return;
        }
    }

    /** Laravel never does, and siblings get their turn only then. */
    private static function releaseSavepoint(Level $level): void
    {
        if (!$level->connection->getQueryGrammar()->supportsSavepoints() || !$level->pdo?->inTransaction()) {
            return;
        }
        try {
            $level->pdo->exec("RELEASE SAVEPOINT trans{$level->depth}");
        } catch (PDOException) {
            // The transaction has failed as a whole, which its next statement will say.
            return;
        }
    }
}
