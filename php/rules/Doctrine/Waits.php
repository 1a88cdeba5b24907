<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Closure;
use Error;
use Scheduler;
use Scheduler\Deferred;
use Scheduler\Internal\Standing;
use Scheduler\TimeoutException;

/** The waits for one unit of work. When all tasks wait for each other, one of these gives way, so none can deadlock. */
final class Waits
{
    private int $waiters = 0;
    private ?Deferred $change = null;

    public function __construct(
        private readonly Participants $participants,
    ) {}

    /**
     * Waits while $isBlocked(). Code that cannot wait goes on if it only reads, and else gets an Error.
     *
     * @return bool False if it is still blocked, and waiting could never end.
     */
    public function while(Goal $goal, Closure $isBlocked): bool
    {
        // Those that have been waiting for this task to come to rest go first.
        $givesWay = $goal !== Goal::Read && $this->waiters > 0 && Standing::canWait();
        if (!$givesWay && !$isBlocked()) {
            return true;
        }
        if ($goal !== Goal::Flush && $goal !== Goal::Forget && !Standing::canWait()) {
            return false;
        }
        $me = $this->participants->me();
        $me->waitsTo = $goal;
        $this->notify();
        $this->waiters++;
        try {
            if ($givesWay) {
                (new Scheduler())->yield();
            }
            return $this->waitFor($me, $isBlocked);
        } finally {
            $this->waiters--;
            [$me->waitsTo, $me->isForced] = [null, false];
        }
    }

    public function notify(): void
    {
        [$change, $this->change] = [$this->change, null];
        $change?->resolve();
    }

    /** Nothing announces that a task has begun to wait for a channel or a connection, so this also looks now and then. */
    private function waitFor(Participant $me, Closure $isBlocked): bool
    {
        $clock = new Scheduler();
        $patience = (float) \ini_get('default_socket_timeout');
        $giveUpAt = $patience > 0 && $me->waitsTo !== Goal::Read ? $clock->now() + $patience : \INF;
        for ($pause = 0.002; $isBlocked(); $pause = min(0.1, $pause * 2)) {
            if ($me->isForced) {
                return false;
            }
            if ($clock->now() >= $giveUpAt) {
                throw $this->impatience($me, $patience);
            }
            $hadListened = Standing::hasListened();
            try {
                ($this->change ??= new Deferred())->await($pause);
            } catch (TimeoutException) {
                if (Standing::areOthersStuck() && $isBlocked()) {
                    $this->forceOne($me);
                }
            } finally {
                $hadListened || Standing::forgetListening();
            }
        }
        return true;
    }

    /** A task that is in the middle of a flush keeps more waiting than any other. */
    private function forceOne(Participant $me): void
    {
        $rank = static fn(Participant $it): int => $it->isWorking ? 0 : $it->waitsTo->value ?? \PHP_INT_MAX;
        $first = $me;
        foreach ($this->participants->others() as $other) {
            $first = $other->waitsTo !== null && $rank($other) < $rank($first) ? $other : $first;
        }
        $first->isForced = true;
        $this->notify();
    }

    private function impatience(Participant $me, float $patience): Error
    {
        $active = array_filter(
            $this->participants->others(),
            static fn(Participant $other): bool => !$other->isAtRest(),
        );
        $names = array_map(static fn(Participant $other): string => $other->name(), \array_slice($active, 0, 5));
        return new Error(
            "Cannot wait any longer: {$me->name()} has waited {$patience} s for other tasks to finish with the entities "
            . 'that it shares with them ('
            . implode(', ', $names)
            . '). Give a long-lived task its own entity manager, '
            . 'or a background scheduler if it uses no entities',
        );
    }
}
