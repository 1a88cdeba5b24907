<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Scheduler\Deferred;
use Scheduler\TimeoutException;

/**
 * Decides which slots ask for a job. Of those that found none, one goes on polling and the others wait. Each job that
 * is taken wakes one more, so a burst fills all slots, and an empty queue is polled as by one worker.
 */
final class Slots
{
    public int $taken = 0;
    public bool $isClosed = false;

    private int $taking = 0;
    private ?Slot $watcher = null;
    /** @var array<int, Slot> The last to come goes first, so that a light load keeps few connections open. */
    private array $idle = [];
    /** @var array<int, Slot> */
    private array $sleeping = [];

    /** @param positive-int $count */
    public function __construct(
        public readonly int $count,
    ) {}

    /** Lets the slot ask for a job, unless that could be more than $limit in all. */
    public function claim(Slot $slot, int $limit): bool
    {
        $slot->isTaking = !$this->isClosed && ($limit <= 0 || ($this->taken + $this->taking) < $limit);
        $this->taking += (int) $slot->isTaking;
        return $slot->isTaking;
    }

    public function take(Slot $slot): void
    {
        $this->dropClaim($slot);
        $this->taken++;
        $this->watcher = $this->watcher === $slot ? null : $this->watcher;
        $next = array_pop($this->idle) ?? $this->watcher;
        if ($next !== null) {
            $this->wake($next);
        }
    }

    /** For a slot without a job. Only the one that watches the queue is back after $seconds. */
    public function idle(Slot $slot, float $seconds): void
    {
        $this->dropClaim($slot);
        $this->watcher ??= $slot;
        $this->watcher === $slot ? $this->sleep($slot, $seconds) : $this->standBy($slot);
    }

    /** Whether the slot, having found no job, is the one to ask again. */
    public function keepsWatch(Slot $slot): bool
    {
        return !$this->isClosed && $slot->isTaking && ($this->watcher ??= $slot) === $slot;
    }

    public function standBy(Slot $slot): void
    {
        $this->idle[$slot->number] = $slot;
        $this->sleep($slot, null);
    }

    /** Ends early if the slots are closed. */
    public function sleep(Slot $slot, ?float $seconds): void
    {
        if ($this->isClosed) {
            return;
        }
        $this->sleeping[$slot->number] = $slot;
        try {
            ($slot->wakeUp = new Deferred())->await($seconds === null ? null : max($seconds, 1e-6));
        } catch (TimeoutException) {
            return;
        } finally {
            unset($this->sleeping[$slot->number], $this->idle[$slot->number]);
        }
    }

    /** Whether no other slot can still come up with a job, such as a retry or the next of a chain. */
    public function areOthersIdle(): bool
    {
        return (
            (\count($this->idle) + (int) isset($this->sleeping[$this->watcher?->number ?? 0])) === ($this->count - 1)
        );
    }

    public function close(): void
    {
        $this->isClosed = true;
        array_map($this->wake(...), $this->sleeping);
    }

    private function dropClaim(Slot $slot): void
    {
        $this->taking -= (int) $slot->isTaking;
        $slot->isTaking = false;
    }

    private function wake(Slot $slot): void
    {
        if (isset($this->sleeping[$slot->number])) {
            unset($this->sleeping[$slot->number]);
            $slot->wakeUp->resolve();
        }
    }
}
