<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Exception;
use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\TimeoutExceededException;
use ReflectionProperty;
use RuntimeException;
use Scheduler\Task;
use Scheduler\TaskLocal;
use Throwable;

/** A job in hand, and the two deadlines that can cut it: its own, and that of a worker that is stopping. */
final class Attempt
{
    private static ?TaskLocal $current = null;

    public readonly float $deadline;
    /** Whether the job's own code has ended, which leaves only the bookkeeping. */
    public bool $isOver = false;
    public bool $isDrained = false;
    public ?Task $task = null;

    /** @param float $timeout Zero for none. */
    public function __construct(
        public readonly Job $job,
        public readonly float $timeout,
    ) {
        $this->deadline = $timeout > 0 ? self::now() + $timeout : INF;
    }

    public static function now(): float
    {
        return hrtime(true) / 1e9;
    }

    /** That of the running task, or of the one that spawned it. */
    public static function current(): ?self
    {
        return self::$current?->get();
    }

    public function enter(): void
    {
        (self::$current ??= new TaskLocal())->set($this);
    }

    public function isOverdue(): bool
    {
        return self::now() >= $this->deadline;
    }

    public function isCut(): bool
    {
        return !$this->isOver && ($this->isDrained || $this->isOverdue());
    }

    public function drain(): void
    {
        if (!$this->isOver && !$this->isDrained) {
            $this->isDrained = true;
            $this->task?->cancel();
        }
    }

    /** What cut the job, if anything has, with the trace of where it was. A previous exception would be printed first. */
    public function interruption(?Throwable $cause = null): ?RuntimeException
    {
        $name = $this->job->resolveName();
        if ($this->isOverdue()) {
            $error = new TimeoutExceededException("{$name} has timed out after {$this->timeout} s.");
            $error->job = $this->job;
        } elseif ($this->isDrained) {
            $error = new RuntimeException("{$name} was cut by the drain deadline.");
        } else {
            return null;
        }
        $cause === null || (new ReflectionProperty(Exception::class, 'trace'))->setValue($error, $cause->getTrace());
        return $error;
    }
}
