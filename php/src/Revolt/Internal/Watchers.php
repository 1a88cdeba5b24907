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
 * The tasks that wait for streams and signals, one for each active stream callback, and one for each signal.
 *
 * @internal
 */
final class Watchers
{
    /** @var array<string, Task<null>> By {@see subject()}. */
    private array $tasks = [];

    /** @var array<string, array<string, Callback>> By subject, and then by id. */
    private array $listeners = [];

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
        $subject = self::subject($callback);
        $this->listeners[$subject][$callback->id] = $callback;
        if (isset($this->tasks[$subject])) {
            return false;
        }

        [$stream, $type, $signal] = [$callback->stream, $callback->type, $callback->signal];
        $this->tasks[$subject] = $this->scheduler->spawn(fn() => $this->watch(
            $subject,
            $type,
            $stream,
            $signal,
        ), name: "revolt watcher {$subject}");

        return true;
    }

    public function any(): bool
    {
        return $this->tasks !== [];
    }

    public function remove(Callback $callback): void
    {
        $subject = self::subject($callback);
        if (!isset($this->listeners[$subject][$callback->id])) {
            return;
        }

        unset($this->listeners[$subject][$callback->id], $this->ready[$callback->id]);
        if ($this->listeners[$subject] === []) {
            ($this->tasks[$subject] ?? null)?->cancel();
            unset($this->tasks[$subject], $this->listeners[$subject]);
        }
    }

    /** @return array<string, Callback> A signal for a held callback stays until that is released. */
    public function takeReady(): array
    {
        $taken = array_filter($this->ready, static fn(Callback $callback): bool => !$callback->held);
        $this->ready = array_diff_key($this->ready, $taken);

        return $taken;
    }

    private static function subject(Callback $callback): string
    {
        return $callback->type === CallbackType::Signal ? "of signal {$callback->signal}" : $callback->id;
    }

    /** @param null|resource $stream */
    private function watch(string $subject, CallbackType $type, mixed $stream, int $signal): void
    {
        try {
            if ($stream === null) {
                $this->watchSignal($subject, $signal);
            } else {
                $this->watchStream($subject, $type, $stream);
            }
        } catch (Throwable $error) {
            if (!$error instanceof CancelledError && $this->isWatching($subject)) {
                foreach ($this->listeners[$subject] as $callback) {
                    ($this->onFailure)($callback, $error);
                }
            }
        }
    }

    /**
     * Ends at the first event: the callback has to consume it before another wait makes sense.
     *
     * @param resource $stream
     */
    private function watchStream(string $subject, CallbackType $type, mixed $stream): void
    {
        if ($type === CallbackType::Readable) {
            $this->scheduler->waitReadable($stream);
        } else {
            $this->scheduler->waitWritable($stream);
        }

        if ($this->isWatching($subject)) {
            unset($this->tasks[$subject]);
            $this->announce($subject);
        }
    }

    private function watchSignal(string $subject, int $signal): void
    {
        $this->scheduler->scope(function (Scope $scope) use ($subject, $signal): void {
            // Between two waits a signal would meet its default action, so a second task waits throughout.
            $scope->spawn(function () use ($signal): never {
                while (true) {
                    $this->scheduler->waitSignal($signal);
                }
            }, "revolt watcher {$subject}");
            $this->scheduler->waitSignal($signal);
            while ($this->isWatching($subject)) {
                $this->announce($subject);
                $this->scheduler->waitSignal($signal);
            }
        });
    }

    /** A wait that has ended can return although its task was cancelled since. */
    private function isWatching(string $subject): bool
    {
        return ($this->tasks[$subject] ?? null) === Task::current();
    }

    private function announce(string $subject): void
    {
        $this->ready += $this->listeners[$subject];
        ($this->wake)();
    }
}
