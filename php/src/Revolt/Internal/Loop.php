<?php

declare(strict_types=1);

namespace Scheduler\Revolt\Internal;

use Error;
use Revolt\EventLoop\FiberLocal;
use Revolt\EventLoop\UncaughtThrowable;
use Scheduler;
use Scheduler\Deferred;
use Scheduler\Task;
use Throwable;

/**
 * Who is waiting on the driver, when their wait is over, and where uncaught errors go.
 *
 * @internal
 */
final class Loop
{
    private const OUTSIDE_TASKS = 0;

    public readonly Callbacks $callbacks;
    public readonly Workers $workers;
    public readonly Errors $errors;

    private readonly Scheduler $scheduler;

    /** @var array<int, Job> By task. Not those parked in a suspension, which do not keep run() going. */
    private array $running = [];

    /** How many suspensions are parked that are not in a callback. */
    private int $outsiders = 0;

    /** @var ?Deferred<null> The wait of run(). */
    private ?Deferred $runner = null;

    /** @var ?Deferred<null> The wait of a suspension outside tasks. */
    private ?Deferred $main = null;

    private bool $stopping = false;

    /** Whether collecting cycles was the last job, and made no work. */
    private bool $collected = false;

    public function __construct()
    {
        $this->scheduler = $scheduler = new Scheduler(background: true);
        $this->callbacks = new Callbacks($scheduler, $this->wake(...), $this->watchFailed(...));
        $this->workers = new Workers($scheduler, $this->tick(...), $this->callbacks->next(...), $this->call(...));
        $this->errors = new Errors($this->escape(...));
    }

    /** Takes the work that another loop has not begun. */
    public function takeOver(self $other): void
    {
        $this->errors->handler = $other->errors->handler;
        $this->callbacks->takeOver($other->callbacks);
        $this->workers->takeOver($other->workers);
    }

    public function run(): void
    {
        if ($this->runner !== null || isset($this->running[self::taskKey()])) {
            throw new Error('The event loop is already running');
        }

        $this->runner = $wait = new Deferred();
        $this->stopping = $this->collected = false;
        try {
            $this->workers->start();
            $wait->await();
        } finally {
            $this->forget($wait);
        }
    }

    public function stop(): void
    {
        $this->stopping = true;
        $this->wake();
    }

    public function wake(): void
    {
        $this->workers->wake();
    }

    public function isRunning(): bool
    {
        return $this->runner !== null || $this->outsiders > 0 || isset($this->running[self::taskKey()]);
    }

    /** @param Deferred<null> $wait */
    public function park(Deferred $wait): void
    {
        $task = self::taskKey();
        $job = $this->running[$task] ?? null;
        if ($job === null) {
            $this->parkOutsider($task, $wait);

            return;
        }

        $this->leave($task, $job);
        try {
            $this->workers->await($wait);
        } finally {
            $this->running[$task] = $job;
        }
    }

    /** @param Deferred<null> $wait */
    private function parkOutsider(int $task, Deferred $wait): void
    {
        if ($task === self::OUTSIDE_TASKS) {
            $this->main ??= $wait;
            $this->collected = false;
            $this->stopping = $this->stopping && $this->runner !== null;
        }

        $this->outsiders++;
        try {
            $this->workers->await($wait);
        } finally {
            $this->outsiders--;
            $this->forget($wait);
        }
    }

    private function tick(): void
    {
        if ($this->stopping && ($this->runner ?? $this->main) !== null) {
            $this->stopping = false;
            $this->endWait($this->runner === null ? self::neverResumed('stop() was called') : null);
        } elseif (!$this->hasRunDry()) {
            $this->callbacks->tick();
        } elseif (!$this->collected) {
            $this->workers->queue(new Job($this->collect(...)));
        } else {
            $this->endWait($this->runner === null ? self::neverResumed('no referenced callback is left') : null);
        }
    }

    /** Whether run(), or a suspension outside tasks, is left with nothing to wait for. */
    private function hasRunDry(): bool
    {
        if ($this->callbacks->anyReferenced() || $this->running !== []) {
            return false;
        }

        return $this->runner !== null || $this->main !== null && !$this->anyOtherTasks();
    }

    private function anyOtherTasks(): bool
    {
        return $this->scheduler->stats()['tasks'] > count($this->scheduler->tasks());
    }

    /** As with Revolt's own drivers, the destructors of garbage get a chance to make more work. */
    private function collect(): void
    {
        gc_collect_cycles();
        $this->collected = !$this->workers->hasMicrotasks();
    }

    /** Ends the wait of run(), else that of the main program. Returns false if there is neither. */
    private function endWait(?Throwable $error): bool
    {
        $wait = $this->runner ?? $this->main;
        if ($wait === null || $wait->isDone()) {
            return false;
        }

        // Other tasks that wait in AMPHP code still need their callbacks.
        $others = $this->outsiders - (int) ($wait === $this->main);
        $others > 0 ? $this->workers->wake() : $this->workers->pause();
        $error === null ? $wait->resolve() : $wait->reject($error);
        $this->forget($wait);

        return true;
    }

    /** @param Deferred<null> $wait */
    private function forget(Deferred $wait): void
    {
        if ($this->runner === $wait) {
            $this->runner = null;
        } elseif ($this->main === $wait) {
            $this->main = null;
        }
    }

    private function call(Job $job): void
    {
        $task = self::taskKey();
        $this->running[$task] = $job;
        $this->collected = false;
        try {
            $job->call();
        } catch (Throwable $error) {
            $this->errors->handle($error, $job->closure);
        } finally {
            $this->leave($task, $job);
            FiberLocal::clear();
        }
    }

    private function leave(int $task, Job $job): void
    {
        unset($this->running[$task]);
        if ($job->callback !== null) {
            $this->callbacks->release($job->callback);
            $job->callback = null;
        }
    }

    /** With nobody to throw it at, the error is logged as any task's failure is. */
    private function escape(UncaughtThrowable $error): void
    {
        if (!$this->endWait($error)) {
            $this->scheduler->spawn(static fn(): never => throw $error, name: 'revolt callback');
        }
    }

    private function watchFailed(Callback $callback, Throwable $cause): void
    {
        $this->callbacks->disable($callback);
        $error = new Error(
            "Callback {$callback->id} is now disabled, as its stream or signal cannot be watched"
            . " (cancel callbacks before closing their stream): {$cause->getMessage()}",
            previous: $cause,
        );
        $this->workers->queue(new Job($this->errors->handle(...), [$error, $callback->closure]));
    }

    private static function neverResumed(string $cause): Error
    {
        return new Error(
            "Event loop terminated without resuming the current suspension: {$cause}\n" . Scheduler::dump(),
        );
    }

    private static function taskKey(): int
    {
        $task = Task::current();

        return $task === null ? self::OUTSIDE_TASKS : spl_object_id($task);
    }
}
