<?php

declare(strict_types=1);

namespace Scheduler\Revolt\Internal;

use Closure;
use Scheduler;
use Scheduler\Deferred;
use Scheduler\Task;
use SplQueue;

/**
 * The tasks that make the calls, in Revolt's order: all microtasks before each callback.
 *
 * A worker serves one tick. Before it calls anything it queues a successor, which starts as soon as the worker
 * ends or parks, and takes over what is left. A worker that has been succeeded only finishes its own job.
 * With nothing to do there is no worker at all, and {@see wake()} queues one.
 *
 * @internal
 */
final class Workers
{
    /** @var SplQueue<Job|Deferred<null>> A Deferred is a suspension's turn to go on. */
    private readonly SplQueue $microtasks;

    /** @var Task<mixed> Waits for ever, so it ends only when all tasks are made to. */
    private readonly Task $sentinel;

    /** @var ?Task<void> The worker that has yet to call anything. */
    private ?Task $successor = null;

    /** Whether anything has changed since the latest worker started. */
    private bool $woken = false;

    /** Counts the workers started, so that one can tell it has been succeeded. */
    private int $shift = 0;

    /** @var ?Deferred<null> The suspension that has to run before the next job does. */
    private ?Deferred $resuming = null;

    private bool $paused = false;

    /**
     * @param Closure(): void $tick Starts a tick.
     * @param Closure(): ?Job $nextCallback The next call of that tick.
     * @param Closure(Job): void $call
     */
    public function __construct(
        private readonly Scheduler $scheduler,
        private readonly Closure $tick,
        private readonly Closure $nextCallback,
        private readonly Closure $call,
    ) {
        $this->microtasks = new SplQueue();
        $this->sentinel = $scheduler->spawn((new Deferred())->await(...), name: 'revolt driver');
    }

    public function areLost(): bool
    {
        return $this->sentinel->isDone();
    }

    /** @param Job|Deferred<null> $microtask */
    public function queue(Job|Deferred $microtask): void
    {
        $this->microtasks->enqueue($microtask);
        $this->start();
    }

    public function takeOver(self $other): void
    {
        while (!$other->microtasks->isEmpty()) {
            $microtask = $other->microtasks->dequeue();
            if ($microtask instanceof Job) {
                $this->microtasks->enqueue($microtask);
            }
        }
    }

    public function hasMicrotasks(): bool
    {
        return !$this->microtasks->isEmpty();
    }

    /** No further job is called until {@see start()}. */
    public function pause(): void
    {
        $this->paused = true;
    }

    public function start(): void
    {
        $this->paused = false;
        $this->wake();
    }

    public function wake(): void
    {
        $this->woken = true;
        if (!$this->paused && $this->successor?->isDone() !== false) {
            $this->successor = $this->scheduler->spawn($this->work(...), name: 'revolt callback');
        }
    }

    /**
     * Waits for a Deferred that will be given to {@see queue()}.
     *
     * @param Deferred<null> $wait
     */
    public function await(Deferred $wait): void
    {
        try {
            $this->start();
            $wait->await();
        } finally {
            if ($this->resuming === $wait) {
                $this->resuming = null;
                $this->wake();
            } elseif (!$wait->isDone()) {
                // Its turn may still come, with nobody left to take it.
                $wait->resolve();
            }
        }
    }

    private function work(): void
    {
        $shift = ++$this->shift;
        $job = $this->first();
        $this->successor = null;
        if ($job !== null || $this->woken) {
            $this->wake();
        }

        while ($job !== null) {
            ($this->call)($job);
            // Frees the closure now, as destructors may queue microtasks or park.
            $job = null;
            if ($shift === $this->shift) {
                $job = $this->next();
            } else {
                $this->wake();
            }
        }
    }

    private function first(): ?Job
    {
        $this->woken = false;
        $job = $this->next();
        if ($job !== null || !$this->mayGoOn()) {
            return $job;
        }

        ($this->tick)();

        return $this->next();
    }

    private function next(): ?Job
    {
        while ($this->mayGoOn()) {
            $next = $this->microtasks->isEmpty() ? ($this->nextCallback)() : $this->microtasks->dequeue();
            if (!$next instanceof Deferred) {
                return $next;
            }

            // AMPHP unsubscribes a wait's other wakers when it goes on, so none of them may be called before that.
            if (!$next->isDone()) {
                $this->resuming = $next;
                $next->resolve();
            }
        }

        return null;
    }

    private function mayGoOn(): bool
    {
        return !$this->paused && $this->resuming === null;
    }
}
