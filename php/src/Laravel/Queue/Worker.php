<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Illuminate\Queue\Worker as StockWorker;
use Illuminate\Queue\WorkerOptions;
use RuntimeException;
use Scheduler\Isolation;
use Scheduler\TimeoutException;
use Throwable;

/**
 * Runs Laravel's own loop once for each slot, each in a task.
 *
 * What the loop does for the whole process is done once here. Parameters that differ between Laravel's versions are
 * passed on unread.
 */
final class Worker extends TimedWorker
{
    private const TICK = 0.1;

    private readonly Readings $readings;
    /** The running task's. */
    private ?Slot $slot = null;
    private mixed $lastRestart = null;
    private float $startedAt = 0.0;
    private float $lastEndedAt = 0.0;
    /** What the first slot to stop was told. */
    private mixed $verdict = null;
    /** @var ?list<mixed> Its arguments for stop(). */
    private ?array $ending = null;

    /** @param float $drain How many seconds the jobs in hand get, once the worker stops. */
    public function __construct(
        StockWorker $stock,
        SlotServices $services,
        private readonly Slots $slots,
        private readonly float $drain,
    ) {
        parent::__construct($stock, $services);
        // The count is put right before anything reads it, and the time is the latest slot's.
        Isolation::ignoreRaces(StockWorker::class . '::$jobsProcessed', StockWorker::class . '::$lastJobProcessedAt');
        $this->readings = new Readings();
        Isolation::properties($this, 'slot', 'manager');
    }

    public function daemon($connectionName, $queue, WorkerOptions $options): int
    {
        $this->supportsAsyncSignals() && parent::listenForSignals($connectionName, $queue, $options);
        $this->lastRestart = $this->getTimestampOfLastQueueRestart();
        $this->startedAt = $this->lastEndedAt = Attempt::now();
        if (method_exists(parent::class, 'raiseWorkerStartingEvent')) {
            parent::raiseWorkerStartingEvent($connectionName, $queue, $options);
        }
        // A connection that is not configured would kill every slot.
        $this->manager->connection($connectionName);

        $this->startWatchdog($connectionName, $queue, $options);
        for ($number = 1; $number <= $this->slots->count; $number++) {
            $slot = new Slot($number);
            $this->scheduler->spawn(fn() => $this->keepFilled(
                $slot,
                $connectionName,
                $queue,
                $options,
            ), name: "slot {$number}");
        }
        $this->supervise($options);

        if (property_exists($this, 'jobsProcessed')) {
            $this->jobsProcessed = $this->slots->taken;
        }
        $this->watchdog->hasInterrupted && $this->killAfterTimeout($connectionName, $queue, $options);
        return parent::stop(...$this->ending ?? [self::EXIT_SUCCESS, $options]);
    }

    public function sleep($seconds): void
    {
        $slot = $this->slot;
        if ($slot === null || Attempt::current() !== null) {
            parent::sleep($seconds);
        } elseif ($slot->isOwedRest) {
            $slot->isOwedRest = false;
            $this->slots->sleep($slot, (float) $seconds);
        } else {
            $this->slots->idle($slot, (float) $seconds);
        }
    }

    public function stop($status = 0, mixed ...$rest): int
    {
        $this->ending ??= [$status, ...$rest];
        $this->slots->close();
        return $status;
    }

    protected function daemonShouldRun(WorkerOptions $options, $connectionName, $queue): bool
    {
        return (
            !$this->slots->isClosed
            && parent::daemonShouldRun($options, $connectionName, $queue)
            && !$this->shouldQuit
            && !$this->watchdog->hasInterrupted
            && $this->slots->claim($this->slot, (int) $options->maxJobs)
        );
    }

    /** Laravel knows only this slot's figures, so each limit is given to it as reached or absent. */
    protected function stopIfNecessary(WorkerOptions $options, $lastRestart, mixed ...$rest): mixed
    {
        if ($this->verdict !== null) {
            return $this->verdict;
        }
        $reached = static fn(float $figure, mixed $limit): int => $limit > 0 && $figure >= $limit ? -1 : 0;
        $limits = clone $options;
        $limits->maxJobs = $reached($this->slots->taken, $options->maxJobs);
        $limits->maxTime = $reached(Attempt::now() - $this->startedAt, $options->maxTime);
        $limits->stopWhenEmpty = $options->stopWhenEmpty && $this->slots->areOthersIdle();
        if (isset($options->stopWhenEmptyFor)) {
            $emptyFor = $this->slots->areOthersIdle() ? Attempt::now() - $this->lastEndedAt : 0;
            $limits->stopWhenEmptyFor = $reached($emptyFor, $options->stopWhenEmptyFor);
        }
        $verdict = parent::stopIfNecessary($limits, $this->lastRestart, ...$rest);
        return (((array) $verdict)[0] ?? null) === null ? $verdict : ($this->verdict ??= $verdict);
    }

    protected function getNextJob($connection, $queue): mixed
    {
        return LongPoll::take(
            $connection,
            fn(): mixed => parent::getNextJob($connection, $queue),
            fn(): bool => $this->slots->keepsWatch($this->slot),
        );
    }

    protected function queueShouldRestart($lastRestart): bool
    {
        return $this->readings->get('restart', $this->slot, fn(): bool => parent::queueShouldRestart($lastRestart));
    }

    /** @return list<string> */
    protected function getPausedQueues(mixed ...$arguments): array
    {
        return $this->readings->get('paused', $this->slot, fn(): array => parent::getPausedQueues(...$arguments));
    }

    protected function runJob($job, $connectionName, WorkerOptions $options): void
    {
        $this->slots->take($this->slot);
        parent::runJob($job, $connectionName, $options);
        $this->lastEndedAt = Attempt::now();
        $this->slot->isOwedRest = $options->rest > 0;
    }

    protected function listenForSignals(mixed ...$arguments): void {}

    protected function raiseWorkerStartingEvent(mixed ...$arguments): void {}

    /** Runs the loop until every slot has ended. Signals only set flags, and a busy slot does not look at them. */
    private function supervise(WorkerOptions $options): void
    {
        $slots = $this->scheduler->tasks();
        for ($drainAt = INF; $slots !== [];) {
            try {
                end($slots)->await(self::TICK);
                array_pop($slots);
            } catch (TimeoutException) {
                $now = Attempt::now();
                if ($this->watchdog->hasInterrupted) {
                    [$this->shouldQuit, $drainAt] = [true, $now];
                }
                $isTimeUp = $options->maxTime > 0 && ($now - $this->startedAt) >= $options->maxTime;
                if ($this->shouldQuit || ($this->lostConnection ?? false) || $isTimeUp || $this->slots->isClosed) {
                    $this->slots->close();
                    $drainAt = min($drainAt, $now + $this->drain);
                }
                $now >= $drainAt && $this->drain();
            } finally {
                $this->watchdog->check();
            }
        }
    }

    private function keepFilled(Slot $slot, string $connection, string $queue, WorkerOptions $options): void
    {
        $this->slot = $slot;
        $loop = function () use ($connection, $queue, $options): void {
            $this->manager = $this->services->open($this->manager);
            parent::daemon($connection, $queue, $options);
        };
        $slot->number === 1 || $this->slots->standBy($slot);
        while (!$this->slots->isClosed) {
            try {
                $this->scheduler->all([$loop]);
            } catch (Throwable $error) {
                $this->reportDeath($slot, $error);
                $this->slots->idle($slot, max(1.0, (float) $options->sleep));
            }
        }
    }

    private function reportDeath(Slot $slot, Throwable $error): void
    {
        $message = "Slot {$slot->number} of the queue worker has died, and is replaced: {$error->getMessage()}";
        $this->stopWorkerIfLostConnection($error);
        try {
            $this->exceptions->report(new RuntimeException($message, 0, $error));
        } catch (Throwable) {
            error_log($message);
        }
    }
}
