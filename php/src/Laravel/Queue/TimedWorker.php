<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Illuminate\Queue\Events\JobTimedOut;
use Illuminate\Queue\Worker as StockWorker;
use Illuminate\Queue\WorkerOptions;
use Illuminate\Queue\WorkerStopReason;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\Isolation;
use Scheduler\TimeoutException;
use Throwable;

/** Runs each job in a task of its own, so that a deadline ends the job and not the process. */
abstract class TimedWorker extends StockWorker
{
    protected readonly Scheduler $scheduler;
    protected Watchdog $watchdog;
    private bool $isPastDrain = false;

    public function __construct(
        StockWorker $stock,
        protected readonly SlotServices $services,
    ) {
        parent::__construct(
            $stock->manager,
            $stock->events,
            $stock->exceptions,
            $stock->isDownForMaintenance,
            $stock->resetScope,
        );
        $this->scheduler = new Scheduler();
        property_exists($this, 'currentJob') && Isolation::properties($this, 'currentJob');
    }

    protected function startWatchdog(string $connection, string $queue, WorkerOptions $options): void
    {
        $this->watchdog = new Watchdog(fn(Attempt $attempt) => $this->killFor($attempt, $connection, $queue, $options));
        $this->watchdog->start();
    }

    /** Cuts the jobs in hand, and those that a slot is just taking. */
    protected function drain(): void
    {
        $this->isPastDrain = true;
        array_map(static fn(Attempt $attempt) => $attempt->drain(), $this->watchdog->attempts);
    }

    protected function runJob($job, $connectionName, WorkerOptions $options): void
    {
        if ($this->isPastDrain || $this->watchdog->hasInterrupted) {
            Requeue::job($job);
            return;
        }
        $attempt = new Attempt($job, (float) $this->timeoutForJob($job, $options));
        $this->watchdog->watch($attempt);
        try {
            $attempt->task = $this->scheduler->spawn(function () use ($attempt, $job, $connectionName, $options): void {
                $attempt->enter();
                parent::runJob($job, $connectionName, $options);
            }, name: "job {$job->getJobId()}");
            $attempt->task->await();
        } catch (CancelledError $cancellation) {
            // It was drained before it started.
            $attempt->isDrained ? Requeue::job($job) : throw $cancellation;
        } finally {
            $attempt->task = null;
            $this->watchdog->forget($attempt);
        }
    }

    public function process($connectionName, $job, WorkerOptions $options): void
    {
        $attempt = Attempt::current();
        $process = fn() => parent::process($connectionName, $job, $options);
        if ($attempt?->job !== $job) {
            $process();
            return;
        }
        try {
            $attempt->timeout > 0 ? $this->scheduler->timeout($attempt->timeout, $process) : $process();
        } catch (Throwable $error) {
            $attempt->isCut()
                ? $this->scheduler->shield(fn() => $this->settleCut($attempt, $options, $error))
                : throw $error;
        }
    }

    /** Cut half-way, this could delete a job and not store its failure. */
    protected function handleJobException($connectionName, $job, WorkerOptions $options, Throwable $e): void
    {
        $attempt = Attempt::current();
        if ($attempt?->job === $job) {
            $attempt->isOver = $attempt->isCut() ? throw $e : true;
            $e = ($e instanceof CancelledError ? $attempt->interruption($e) : null) ?? $e;
        }
        $this->scheduler->shield(fn() => parent::handleJobException($connectionName, $job, $options, $e));
    }

    protected function failJob($job, Throwable $e): void
    {
        Scheduler::current() === null
            ? parent::failJob($job, $e)
            : $this->scheduler->shield(fn() => parent::failJob($job, $e));
    }

    protected function notifyJobOfSignal(int $signal): void
    {
        $own = $this->currentJob;
        try {
            foreach ($this->watchdog->attempts ?? [] as $attempt) {
                $this->currentJob = $attempt->job;
                parent::notifyJobOfSignal($signal);
            }
        } finally {
            $this->currentJob = $own;
        }
    }

    protected function registerTimeoutHandler(mixed ...$arguments): void {}

    protected function resetTimeoutHandler(): void {}

    protected function killAfterTimeout(string $connection, string $queue, WorkerOptions $options): void
    {
        $reason = enum_exists(WorkerStopReason::class) ? WorkerStopReason::TimedOut : null;
        $this->kill(self::$timedOutExitCode ?? self::EXIT_ERROR, $options, $reason, $connection, $queue);
    }

    /** The last resort. No other job may go on from here, because each is put back. */
    private function killFor(Attempt $culprit, string $connection, string $queue, WorkerOptions $options): void
    {
        Isolation::atomic(function () use ($culprit, $connection, $queue, $options): void {
            try {
                $this->services->rollBack();
                $this->recordTimeout($culprit, $options, $culprit->interruption());
                foreach ($this->watchdog->attempts as $other) {
                    if ($other !== $culprit && !$other->isOver && !$other->job->isDeletedOrReleased()) {
                        Requeue::job($other->job);
                    }
                }
            } catch (Throwable $error) {
                error_log("The queue worker could not settle its jobs before it ended: {$error->getMessage()}");
            }
            $this->killAfterTimeout($connection, $queue, $options);
        });
    }

    private function settleCut(Attempt $attempt, WorkerOptions $options, Throwable $error): void
    {
        $job = $attempt->job;
        $attempt->isOver = true;
        $this->services->rollBack();
        if (!$attempt->isOverdue()) {
            $job->isDeletedOrReleased() || Requeue::job($job);
            return;
        }
        $timeout = $attempt->interruption($error instanceof TimeoutException ? $error->getPrevious() : $error);
        try {
            $this->recordTimeout($attempt, $options, $timeout);
        } finally {
            $job->isDeletedOrReleased() || $job->hasFailed() || $job->release($this->calculateBackoff($job, $options));
        }
        throw $timeout;
    }

    /** What Laravel does before it ends its process. */
    private function recordTimeout(Attempt $attempt, WorkerOptions $options, Throwable $timeout): void
    {
        [$job, $connection] = [$attempt->job, $attempt->job->getConnectionName()];
        $this->markJobAsFailedIfWillExceedMaxAttempts($connection, $job, (int) $options->maxTries, $timeout);
        $this->markJobAsFailedIfWillExceedMaxExceptions($connection, $job, $timeout);
        $this->markJobAsFailedIfItShouldFailOnTimeout($connection, $job, $timeout);
        $this->events->dispatch(new JobTimedOut($connection, $job, $this->timeoutForJob($job, $options)));
    }
}
