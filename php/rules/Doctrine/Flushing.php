<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Error;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;

/**
 * A flush writes every task's changes, and nothing tells whether a task has finished making them.
 *
 * So it waits until the tasks that have changes have ended, or have come to rest at a flush, a clear or the start of a
 * transaction. It then leaves out what serial code would not have written here.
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
        $flush = $isNested ? $flush : static fn(): mixed => $turns->authors->aroundFlush($theirs, $flush);
        $turns->flushes++;
        try {
            // A flush that is cut short closes the manager, for every task.
            return $turns->workNow(static fn(): mixed => Standing::canWait() ? Standing::finish($flush) : $flush());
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
                && (new EntityGraph($turns))->changedBy(...$others) !== []
            );
        });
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
        // A flush that fails closes the manager, so they keep to the order of serial code.
        foreach ($turns->transactions()->current() === null ? $turns->participants->others() : [] as $other) {
            if ($other->waitsTo === Goal::Flush && $this->me->follows($other)) {
                return true;
            }
        }
        $active = array_filter(
            $turns->participants->others(),
            static fn(Participant $other): bool => !$other->isAtRest(),
        );
        return $active !== [] && (new EntityGraph($turns))->changedBy(...$active) !== [];
    }

    /** @return array<int, object> What queued tasks will write or drop themselves, and what later tasks have left. */
    private function changesOfOthers(): array
    {
        $participants = $this->turns->participants;
        $participants->rest();
        if (!$this->turns->authors->isWatching()) {
            return [];
        }
        $graph = new EntityGraph($this->turns);
        $queued = array_filter($participants->others(), static fn(Participant $other): bool => $other->isQueued());
        $ended = array_filter($participants->ended($graph->authors()), fn(Participant $it): bool => $this->disowns(
            $it,
            $queued,
        ));
        $theirs = $graph->changedOnlyBy(...$queued, ...$ended);
        $transaction = $this->turns->transactions()->current();
        foreach ($transaction?->isMine() ? $queued : [] as $other) {
            if (array_diff_key($graph->writtenBy($other), $theirs) !== []) {
                $transaction->passengers[] = $other;
            }
        }
        return $theirs;
    }

    /**
     * Whether this flush has nothing to do with what an ended task has left.
     *
     * @param array<Participant> $queued
     */
    private function disowns(Participant $ended, array $queued): bool
    {
        foreach ($queued as $other) {
            if ($ended->descendsFrom($other) && !$this->me->descendsFrom($other)) {
                return true;
            }
        }
        // A task that listens to others, or runs beside them all, may be there to write their changes.
        $isOneOfSeveralJobs = Standing::kinship() === 'child' && !Standing::hasListened();
        return $ended->follows($this->me) && ($ended->hasFailed || $isOneOfSeveralJobs);
    }
}
