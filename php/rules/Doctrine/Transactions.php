<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Closure;
use Scheduler\CancelledError;
use Scheduler\Internal\Standing;
use Scheduler\Isolation;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use Scheduler\Rules\Members;
use Scheduler\Task;
use WeakMap;

/** Keeps each task's nesting level on one DBAL connection in step with the transaction that the task is really in. */
final class Transactions
{
    private const LEVEL = 'transactionNestingLevel';

    /** @var ?WeakMap<object, self> */
    private static ?WeakMap $all = null;

    /** The running task's innermost transaction. It is isolated. */
    private ?Transaction $current = null;

    /** The innermost of those that were begun outside tasks. */
    private ?Transaction $outside = null;

    /** @var WeakMap<Transaction, true> */
    private WeakMap $begun;

    /** Whether the running task is in the middle of a call that changes its level. It is isolated. */
    private bool $isChanging = false;

    private function __construct(object $connection)
    {
        $this->begun = new WeakMap();
        $this->follow($connection);
        Isolation::properties($this, 'current', 'isChanging');
    }

    public static function of(object $connection): self
    {
        self::$all ??= new WeakMap();
        return self::$all[$connection] ??= new self($connection);
    }

    public static function watchTasks(): void
    {
        Task::around(static fn(callable $task): Closure => static function () use ($task): mixed {
            if (Standing::kinship() !== 'child') {
                self::detach();
            }
            return $task();
        });
    }

    public function current(): ?Transaction
    {
        $current = $this->current;
        while ($current !== null && !$current->isOpen()) {
            $current = $current->parent;
        }
        return $current ?? $this->outside;
    }

    /** Whether another task has a transaction that the running one is not in, nor part of. */
    public function isAnotherOpen(): bool
    {
        $mine = $this->current();
        foreach ($this->begun as $transaction => $_) {
            if ($transaction->isOpen() && !$transaction->encloses($mine)) {
                return true;
            }
        }
        return false;
    }

    public function connect(Call $call): mixed
    {
        $result = $call->get('_conn') === null ? Lock::with($call->object, $call->proceed(...)) : $call->proceed();
        $transaction = \is_object($result) ? $this->current() : null;
        // Another task may reconnect while BEGIN is on its way.
        return $transaction === null ? $result : ($transaction->driver ??= $result);
    }

    public function begin(Call $call): mixed
    {
        $connection = $call->object;
        if (class_exists(EntityTurns::class, false)) {
            EntityTurns::beforeTransaction($connection);
        }
        return $this->change($connection, function () use ($call): mixed {
            // It counts from now, because the connection is spoken for while BEGIN is on its way.
            $this->push();
            return self::keepLevelIfCancelled($call);
        });
    }

    /** DBAL would take a commit that was cancelled for done, and refuse the rollback that follows. */
    public function commit(Call $call): mixed
    {
        return $this->change($call->object, static fn(): mixed => self::keepLevelIfCancelled($call));
    }

    public function rollBack(Call $call): mixed
    {
        foreach ($this->current()->passengers ?? [] as $participant) {
            $participant->lose('another task flushed them in a transaction that it rolled back');
        }
        return $this->track($call);
    }

    public function track(Call $call): mixed
    {
        return $this->change($call->object, $call->proceed(...));
    }

    /** Ends the running task's levels above this one, and sends nothing. */
    public function leaveAt(object $connection, int $level): void
    {
        $this->change($connection, static fn() => Members::set(
            $connection,
            self::LEVEL,
            min($level, Members::get($connection, self::LEVEL)),
        ));
    }

    private static function keepLevelIfCancelled(Call $call): mixed
    {
        $level = $call->get(self::LEVEL);
        try {
            return $call->proceed();
        } catch (CancelledError $cancellation) {
            $call->set(self::LEVEL, $level);
            throw $cancellation;
        }
    }

    private static function detach(): void
    {
        foreach (self::$all ?? [] as $connection => $transactions) {
            if ($transactions->current !== null) {
                [$transactions->current, $transactions->isChanging] = [null, false];
                $transactions->lead($connection);
            }
        }
    }

    /** DBAL calls these methods from each other, at moments when its level is ahead of ours or behind. */
    private function change(object $connection, Closure $fn): mixed
    {
        if ($this->isChanging) {
            return $fn();
        }
        $this->lead($connection);
        $this->isChanging = true;
        try {
            return $fn();
        } finally {
            $this->isChanging = false;
            $this->follow($connection);
        }
    }

    /** Tells DBAL what has happened to the transaction in other tasks. */
    private function lead(object $connection): void
    {
        $this->current = $this->current();
        Members::set($connection, self::LEVEL, $this->current->level ?? 0);
        Members::set($connection, 'isRollbackOnly', $this->current?->root()->isRollbackOnly ?? false);
    }

    /** Takes over what DBAL has done in this task. */
    private function follow(object $connection): void
    {
        $level = Members::get($connection, self::LEVEL);
        while ($this->current !== null && $this->current->level > $level) {
            $this->pop();
        }
        while (($this->current->level ?? 0) < $level) {
            $this->push();
        }
        if ($this->current !== null) {
            $this->current->driver ??= $this->current->parent->driver ?? Members::get($connection, '_conn');
            $this->current->root()->isRollbackOnly = Members::get($connection, 'isRollbackOnly');
        }
    }

    private function push(): void
    {
        $this->begun[$this->current = new Transaction($this->current)] = true;
        $this->current->driver = $this->current->parent?->driver;
        if ($this->current->isOpenToAll()) {
            $this->outside = $this->current;
        }
    }

    private function pop(): void
    {
        $ended = $this->current;
        $this->current = $ended->parent;
        // When a child loses the connection, the transaction's owner must still fail.
        if (!$ended->isMine()) {
            return;
        }
        $ended->end();
        if ($ended === $this->outside) {
            $this->outside = $ended->parent;
        }
        if (class_exists(EntityTurns::class, false)) {
            EntityTurns::afterTransaction();
        }
    }
}
