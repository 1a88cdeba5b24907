<?php

declare(strict_types=1);

namespace Scheduler\Revolt\Internal;

use Closure;
use Revolt\EventLoop\CallbackType;
use Revolt\EventLoop\InvalidCallbackError;
use Scheduler;
use SplQueue;
use Throwable;

/**
 * The registered callbacks, and which of them each tick calls.
 *
 * @internal
 */
final class Callbacks
{
    /** @var array<string, Callback> */
    private array $all = [];

    /** @var array<string, Callback> To be activated by the next tick. */
    private array $pending = [];

    /** @var SplQueue<Callback> The rest of this tick. */
    private readonly SplQueue $due;

    /** How many are both enabled and referenced. */
    private int $referenced = 0;

    private readonly Timers $timers;
    private readonly Watchers $watchers;

    /**
     * @param Closure(): void $wake Asks for a tick.
     * @param Closure(Callback, Throwable): void $onFailure Gets a callback whose stream or signal cannot be waited for.
     */
    public function __construct(
        private readonly Scheduler $scheduler,
        Closure $wake,
        Closure $onFailure,
    ) {
        $this->due = new SplQueue();
        $this->timers = new Timers($scheduler, $wake);
        $this->watchers = new Watchers($scheduler, $wake, $onFailure);
    }

    /** @return array<string, Callback> */
    public function all(): array
    {
        return $this->all;
    }

    public function find(string $id): ?Callback
    {
        return $this->all[$id] ?? null;
    }

    public function get(string $id): Callback
    {
        return $this->all[$id] ?? throw InvalidCallbackError::invalidIdentifier($id);
    }

    public function add(Callback $callback): void
    {
        $this->all[$callback->id] = $callback;
        $this->enable($callback);
    }

    public function remove(Callback $callback): void
    {
        $this->disable($callback);
        unset($this->all[$callback->id]);
    }

    public function takeOver(self $other): void
    {
        foreach ($other->all as $id => $callback) {
            // A call that survives must not release the new owner's callback to the old one.
            $this->all[$id] = $copy = clone $callback;
            $other->remove($callback);
            $copy->active = $copy->held = false;
            if ($copy->enabled) {
                $this->queue($copy);
            }
        }
    }

    public function enable(Callback $callback): void
    {
        if ($callback->enabled) {
            return;
        }

        $callback->enabled = true;
        $callback->deadline = $this->scheduler->now() + $callback->interval;
        $this->queue($callback);
    }

    public function disable(Callback $callback): void
    {
        if (!$callback->enabled) {
            return;
        }

        $callback->enabled = $callback->active = false;
        $this->referenced -= (int) $callback->referenced;
        unset($this->pending[$callback->id]);
        match ($callback->type) {
            CallbackType::Defer => null,
            CallbackType::Delay, CallbackType::Repeat => $this->timers->remove($callback),
            default => $this->watchers->remove($callback),
        };
    }

    public function setReferenced(Callback $callback, bool $referenced): void
    {
        if ($callback->enabled) {
            $this->referenced += (int) $referenced - (int) $callback->referenced;
        }

        $callback->referenced = $referenced;
    }

    public function anyReferenced(): bool
    {
        return $this->referenced > 0;
    }

    /** Starts a tick: activates what was enabled, then lines up deferred callbacks, events and timers. May yield. */
    public function tick(): void
    {
        $queuedWatchers = $this->activate();
        $timers = $this->timers->takeDue();
        if ($timers !== [] && $this->watchers->any()) {
            // A timeout must not beat a reply that is already here: let the loop poll, then those it wakes run.
            $this->scheduler->yield();
            $this->scheduler->yield();
        } elseif ($queuedWatchers) {
            $this->scheduler->yield();
        }

        foreach ([...$this->watchers->takeReady(), ...$timers] as $callback) {
            $this->due->enqueue($callback);
        }

        $this->timers->setAlarm();
    }

    /** The next call of this tick. Its callback is held until {@see release()}. */
    public function next(): ?Job
    {
        while (!$this->due->isEmpty()) {
            $callback = $this->due->dequeue();
            if (!$callback->active) {
                continue;
            }

            if ($callback->type === CallbackType::Repeat) {
                $callback->deadline = $this->scheduler->now() + $callback->interval;
            } elseif ($callback->type === CallbackType::Defer || $callback->type === CallbackType::Delay) {
                $this->remove($callback);
            }

            $callback->held = true;

            return new Job($callback->closure, $callback->arguments(), $callback);
        }

        return null;
    }

    /** Lets a callback be called again, from the next tick on. */
    public function release(Callback $callback): void
    {
        $callback->held = false;
        if ($callback->enabled) {
            $this->pending[$callback->id] = $callback;
        }
    }

    private function queue(Callback $callback): void
    {
        $this->referenced += (int) $callback->referenced;
        $this->pending[$callback->id] = $callback;
    }

    /** Returns whether it queued any watcher. */
    private function activate(): bool
    {
        $queued = false;
        [$pending, $this->pending] = [$this->pending, []];
        foreach ($pending as $callback) {
            if ($callback->held && $callback->type !== CallbackType::Signal) {
                continue;
            }

            $callback->active = true;
            match ($callback->type) {
                CallbackType::Defer => $this->due->enqueue($callback),
                CallbackType::Delay, CallbackType::Repeat => $this->timers->add($callback),
                default => $queued = $this->watchers->add($callback) || $queued,
            };
        }

        return $queued;
    }
}
