<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use PDOException;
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
            $pdo = Connections::onOnePdo($connection, static function () use ($call): mixed {
                $call->proceed();
                return $call->object->getPdo();
            });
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
        if ($depth > 0 && $outermost?->task !== null && !Turns::areNeededBy($connection)) {
            self::releaseSavepoint($outermost);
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
