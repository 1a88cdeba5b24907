<?php

declare(strict_types=1);

namespace Scheduler\Toolkit;

use Scheduler;
use Scheduler\SchedulerInterface;
use Scheduler\Semaphore;
use ValueError;

/** A token bucket for the tasks of one process. Waiters are served in order, and a cancelled one uses up nothing. */
final class RateLimit
{
    private readonly Semaphore $queue;
    private float $tokens;
    private float $countedAt = -INF;

    /** @param int $burst How many calls may start at once after a quiet time. */
    public function __construct(
        private readonly float $perSecond,
        private readonly int $burst = 1,
        private readonly SchedulerInterface $scheduler = new Scheduler(),
    ) {
        if ($perSecond <= 0 || !is_finite($perSecond)) {
            throw new ValueError('$perSecond must be a finite number greater than 0');
        }
        if ($burst < 1) {
            throw new ValueError('$burst must be greater than or equal to 1');
        }
        $this->queue = new Semaphore();
        $this->tokens = $burst;
    }

    /** Waits until one more call may start. */
    public function acquire(): void
    {
        $this->queue->with(function (): void {
            $this->refill();
            if ($this->tokens < 1) {
                $this->scheduler->sleep((1 - $this->tokens) / $this->perSecond);
                $this->refill();
            }
            $this->tokens--;
        });
    }

    /**
     * @template T
     * @param callable(): T $fn
     * @return T
     */
    public function with(callable $fn): mixed
    {
        $this->acquire();
        return $fn();
    }

    private function refill(): void
    {
        $now = $this->scheduler->now();
        // A simulation has a clock of its own, which may be behind.
        $this->tokens = min($this->burst, $this->tokens + (max(0, $now - $this->countedAt) * $this->perSecond));
        $this->countedAt = $now;
    }
}
