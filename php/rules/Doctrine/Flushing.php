<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Error;
use Scheduler;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;

/**
 * A flush writes every task's changes, and nothing tells which task made one or whether it has finished.
 *
 * So it waits until the tasks that can reach a changed entity have ended, or have come to rest at a flush, a clear or
 * the start of a transaction. It then leaves out what only they can reach.
 */
final class Flushing
{
    private readonly Participant $me;

    public function __construct(
        private readonly EntityTurns $turns,
    ) {
        $this->me = $turns->participants->me();
    }

    public function flush(Call $call): mixed
    {
        $turns = $this->turns;
        $isNested = $this->me->isWorking;
        $isInTurn = $isNested || $turns->waits->while(Goal::Flush, $this->isFlushBlocked(...));
        if (!$isInTurn && $turns->flushes > 0 && $turns->isBusy()) {
            throw new Error(
                "Cannot flush: another task is in the middle of a flush, and waits for {$this->me->name()}",
            );
        }
        if ($call->object->isOpen()) {
            Forgetting::failIfLost($this->me, $call->object->getConnection());
        }
        $theirs = $turns->loading + ($isNested ? [] : $this->changesOfOthers());
        $flush = $theirs === []
            ? $call->proceed(...)
            : static fn(): mixed => EntityGraph::flushWithout($turns->unitOfWork(), $theirs, $call->proceed(...));
        $turns->flushes++;
        try {
            // A flush that is cut short closes the manager, for every task.
            return $turns->workNow(static fn(): mixed => self::isInterruptible()
                ? (new Scheduler())->shield($flush)
                : $flush());
        } finally {
            $turns->flushes--;
        }
    }

    public function beforeTransaction(): void
    {
        $turns = $this->turns;
        if ($this->me->isWorking || $turns->participants->others() === []) {
            return;
        }
        $turns->waits->while(Goal::Begin, function () use ($turns): bool {
            if ($turns->isBusy()) {
                return true;
            }
            $isBusy = static fn(Participant $it): bool => !$it->isAtRest() || $it->waitsTo === Goal::Flush;
            $others = array_filter($turns->participants->others(), $isBusy);
            return (
                $others !== []
                && !$turns->transactions()->isAnotherOpen()
                && (new EntityGraph($turns))->changedWithinReach(...$others) !== []
            );
        });
    }

    private static function isInterruptible(): bool
    {
        return Scheduler::current() !== null && Standing::canWait();
    }

    private function isFlushBlocked(): bool
    {
        $turns = $this->turns;
        if ($turns->isBusy() || $turns->isClaimed()) {
            return true;
        }
        // It would hold the unit of work while it waited for the connection.
        if ($turns->transactions()->current()?->isMine() !== true && $turns->transactions()->isAnotherOpen()) {
            return true;
        }
        $active = array_filter(
            $turns->participants->others(),
            static fn(Participant $other): bool => !$other->isAtRest(),
        );
        return $active !== [] && (new EntityGraph($turns))->changedWithinReach(...$active) !== [];
    }

    /** @return array<int, object> What only queued tasks can have changed, which they will write or drop themselves. */
    private function changesOfOthers(): array
    {
        $queued = array_filter(
            $this->turns->participants->others(),
            static fn(Participant $other): bool => $other->isQueued(),
        );
        if ($queued === []) {
            return [];
        }
        $graph = new EntityGraph($this->turns);
        $mine = $graph->changedWithinReach($this->me);
        $transaction = $this->turns->transactions()->current();
        foreach ($transaction?->isMine() ? $queued : [] as $other) {
            if ($other->isAtRest() && array_intersect_key($graph->changedWithinReach($other), $mine) !== []) {
                $transaction->passengers[] = $other;
            }
        }
        return array_diff_key($graph->changedWithinReach(...$queued), $mine);
    }
}
