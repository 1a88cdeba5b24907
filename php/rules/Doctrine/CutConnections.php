<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Doctrine\DBAL\Connections\PrimaryReadReplicaConnection;
use Doctrine\DBAL\Driver\Exception as DriverException;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;
use WeakMap;

/** A cancellation that had to close the connection fails only the code that it stopped. */
final class CutConnections
{
    /** The extension adds this to the errors of later calls, none of which reached the server. */
    private const EXPLANATION = 'The connection was lost when a';

    /** @var ?WeakMap<object, true> The drivers' connections that were lost in a transaction. */
    private static ?WeakMap $inTransaction = null;

    /** The server has rolled back already. DBAL's complaint would take the place of the deadline's error. */
    public static function rollBack(Call $call): mixed
    {
        $transaction = Transactions::of($call->object)->current();
        [$driver, $level] = [$transaction?->driver, $transaction?->level];
        try {
            return $call->proceed();
        } catch (DriverException $error) {
            // A commit that was cancelled may have got through.
            $isOver = self::isCut($error) || str_contains($error->getMessage(), 'There is no active transaction');
            if ($driver === null || !Standing::isStopping() || !$isOver) {
                throw $error;
            }
            self::$inTransaction ??= new WeakMap();
            self::$inTransaction[$driver] = true;
            Transactions::of($call->object)->leaveAt($call->object, $level - 1);
            return true;
        }
    }

    /** Outside a transaction, connects again and repeats a call that found the connection cut. */
    public static function survive(Call $call, bool $isBegin = false): mixed
    {
        [$connection, $driver] = [$call->object, $call->get('_conn')];
        $wasInTransaction = Transactions::of($connection)->current() !== null;
        $wasOnPrimary = $connection instanceof PrimaryReadReplicaConnection && $connection->isConnectedToPrimary();
        try {
            return $call->proceed();
        } catch (DriverException $error) {
            // PDO refuses to begin without asking the server, while it remembers the transaction that was cut.
            $isCut = self::isCut($error) || $isBegin && self::remembersTransaction($connection, $error);
            // A stream cannot be read twice.
            if (!$isCut || $wasInTransaction || array_filter($call->argument(1, []), \is_resource(...)) !== []) {
                throw $error;
            }
        }
        Transactions::of($connection)->leaveAt($connection, 0);
        if ($driver === null || $call->get('_conn') === $driver) {
            $connection->close();
        }
        if ($wasOnPrimary) {
            $connection->ensureConnectedToPrimary();
        }
        return $call->proceed();
    }

    /** The task that was stopped may have yet to roll back. Were its transaction alive, this one would be waiting. */
    private static function remembersTransaction(object $connection, DriverException $error): bool
    {
        return (
            str_contains($error->getMessage(), 'There is already an active transaction')
            && (\count(self::$inTransaction ?? []) > 0 || Transactions::of($connection)->isAnyBegun())
        );
    }

    private static function isCut(DriverException $error): bool
    {
        return str_contains($error->getMessage(), self::EXPLANATION);
    }
}
