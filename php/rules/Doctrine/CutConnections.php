<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Doctrine\DBAL\Connections\PrimaryReadReplicaConnection;
use Doctrine\DBAL\Driver\Exception as DriverException;
use LogicException;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;

/** A cancellation that had to close the connection fails only the code that it stopped. */
final class CutConnections
{
    /** The extension adds this to the errors of later calls, none of which reached the server. */
    private const EXPLANATION = 'The connection was lost when a';

    /** ext-pgsql's fails on a connection that was cut. DBAL's complaint would take the place of the deadline's error. */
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
            $isCut = self::isCut($error) || $isBegin && self::hasBegunOnLostConnection($connection);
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

    /** PDO refuses to begin without asking the server, while it remembers the transaction that was cut. */
    private static function hasBegunOnLostConnection(object $connection): bool
    {
        $driver = Transactions::of($connection)->current()?->driver;
        try {
            return (
                \is_callable([$driver, 'getNativeConnection'])
                && Standing::stateOf($driver->getNativeConnection()) === 'lost'
            );
        } catch (LogicException) {
            // In DBAL 3, a driver need not have one.
            return false;
        }
    }

    private static function isCut(DriverException $error): bool
    {
        return str_contains($error->getMessage(), self::EXPLANATION);
    }
}
