<?php

declare(strict_types=1);

namespace Scheduler\Revolt\Internal;

use Closure;
use Revolt\EventLoop\CallbackType;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\Scope;
use Scheduler\Task;
use Throwable;

/**
 * The tasks that wait for streams and signals, one for each active callback.
 *
 * @internal
 */
final class Watchers
{
    /** @var array<string, Task<null>> By callback id. */
    private array $tasks = [];

    /** @var array<string, Callback> By id, those whose event has come. */
    private array $ready = [];

    /**
     * @param Closure(): void $wake
     * @param Closure(Callback, Throwable): void $onFailure Gets a callback whose stream or signal cannot be waited for.
     */
    public function __construct(
        private readonly Scheduler $scheduler,
        private readonly Closure $wake,
        private readonly Closure $onFailure,
    ) {}

    /** Returns whether it queued a task, which needs a turn before it sees anything. */
    public function add(Callback $callback): bool
    {
        if (isset($this->tasks[$callback->id])) {
            return false;
        }

        $this->tasks[$callback->id] = $this->scheduler->spawn(fn() => $this->watch(
            $callback,
        ), name: "revolt watcher {$callback->id}");

        return true;
    }

    public function any(): bool
    {
        return $this->tasks !== [];
    }

    public function remove(Callback $callback): void
    {
        ($this->tasks[$callback->id] ?? null)?->cancel();
        unset($this->tasks[$callback->id], $this->ready[$callback->id]);
    }

    /** @return array<string, Callback> A signal for a held callback stays until that is released. */
    public function takeReady(): array
    {
        $taken = array_filter($this->ready, static fn(Callback $callback): bool => !$callback->held);
        $this->ready = array_diff_key($this->ready, $taken);

        return $taken;
    }

    private function watch(Callback $callback): void
    {
        try {
            if ($callback->stream === null) {
                $this->watchSignal($callback);
            } else {
                $this->watchStream($callback, $callback->stream);
            }
        } catch (Throwable $error) {
            if (!$error instanceof CancelledError && $this->isWatching($callback)) {
                ($this->onFailure)($callback, $error);
            }
        }
    }

    /**
     * Ends at the first event: the callback has to consume it before another wait makes sense.
     *
     * @param resource $stream
     */
    private function watchStream(Callback $callback, mixed $stream): void
    {
        if ($callback->type === CallbackType::Readable) {
            $this->scheduler->waitReadable($stream);
        } else {
            $this->scheduler->waitWritable($stream);
        }

        if ($this->isWatching($callback)) {
            unset($this->tasks[$callback->id]);
            $this->announce($callback);
        }
    }

    private function watchSignal(Callback $callback): void
    {
        $this->scheduler->scope(function (Scope $scope) use ($callback): void {
            // Between two waits a signal would meet its default action, so a second task waits throughout.
            $scope->spawn(function () use ($callback): never {
                while (true) {
                    $this->scheduler->waitSignal($callback->signal);
                }
            }, "revolt watcher {$callback->id}");
            $this->scheduler->waitSignal($callback->signal);
            while ($this->isWatching($callback)) {
                $this->announce($callback);
                $this->scheduler->waitSignal($callback->signal);
            }
        });
    }

    /** A wait that has ended can return although its task was cancelled since. */
    private function isWatching(Callback $callback): bool
    {
        return ($this->tasks[$callback->id] ?? null) === Task::current();
    }

    private function announce(Callback $callback): void
    {
        $this->ready[$callback->id] = $callback;
        ($this->wake)();
    }
}
