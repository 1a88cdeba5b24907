<?php

declare(strict_types=1);

namespace Scheduler\Internal\Guzzle;

use GuzzleHttp\Promise\TaskQueue;
use GuzzleHttp\Promise\Utils;
use Scheduler;
use Scheduler\Internal\Origin;
use WeakReference;

/** One task's part of Guzzle's queue of callbacks. It lasts while it has jobs or somebody holds it. */
final class Queue
{
    /** @var array<int, WeakReference<self>> */
    private static array $byOwner = [];
    /** @var array<int, self> */
    private static array $withJobs = [];
    /** @var array<int, self> Those that another task gave a job while their owner was waiting for no promise. */
    private static array $unattended = [];
    /** How many queues may have jobs before the next look for those of ended tasks. */
    private static int $sweepAt = 16;

    /** @var list<callable(): mixed> */
    private array $jobs = [];
    /** @var array<int, Origin> Those who are in the middle of one of its jobs. */
    private array $runners = [];
    /** How many waits for a promise its owner is in. */
    public int $waits = 0;
    /** The owner, while it has nothing to do but wait. */
    public readonly Waiters $idleOwner;
    /** Woken when a job comes or ends. */
    public readonly Waiters $watchers;

    private function __construct(
        private readonly Origin $origin,
    ) {
        $this->idleOwner = new Waiters();
        $this->watchers = new Waiters();
        $guzzles = Utils::queue();
        // A run that began before the first task goes on with Guzzle's own array.
        if ($origin->owner() === 0 && $guzzles instanceof TaskQueue) {
            $this->jobs = &Seams::of(TaskQueue::class)->property($guzzles, 'queue');
        }
    }

    public function __destruct()
    {
        unset(self::$byOwner[$this->origin->owner()]);
    }

    public static function of(Origin $origin): self
    {
        $queue = (self::$byOwner[$origin->owner()] ?? null)?->get() ?? new self($origin);
        self::$byOwner[$origin->owner()] = WeakReference::create($queue);
        return $queue;
    }

    /** The seam of TaskQueue::add(). */
    public static function add(TaskQueue $guzzles, callable $callback): void
    {
        $ticket = Promises::ticketForJob();
        if ($guzzles !== Utils::queue()) {
            Seams::of(TaskQueue::class)->original($guzzles, 'add', $callback);
            return;
        }
        $steps = $ticket === null ? Transfers::stepsOfTick() : null;
        if ($steps !== null) {
            $steps->enqueue($callback);
            return;
        }
        $ticket ??= new Ticket(Job::origin());
        self::of($ticket->origin)->push(new Job($callback, $ticket));
    }

    /** The seam of TaskQueue::isEmpty(). */
    public static function isEmpty(TaskQueue $guzzles): bool
    {
        if ($guzzles !== Utils::queue()) {
            return Seams::of(TaskQueue::class)->original($guzzles, 'isEmpty');
        }
        return Transfers::stepsOfTick()?->isEmpty() ?? !self::of(Job::origin())->hasJobs();
    }

    /** The seam of TaskQueue::run(). */
    public static function run(TaskQueue $guzzles): void
    {
        if ($guzzles !== Utils::queue()) {
            Seams::of(TaskQueue::class)->original($guzzles, 'run');
            return;
        }
        $steps = Transfers::stepsOfTick();
        if ($steps !== null) {
            while (!$steps->isEmpty()) {
                $steps->dequeue()();
            }
            return;
        }
        $own = self::of(Job::origin());
        do {
            $own->drain();
            self::runUnattended($own);
            self::sweep();
        } while ($own->hasJobs());
    }

    /** Their owners may be waiting for what the callbacks do. A task's wait for a promise is not held up by them. */
    private static function runUnattended(self $own): void
    {
        $scheduler = $own->waits > 0 ? Scheduler::current() : null;
        while (($queue = array_pop(self::$unattended)) !== null) {
            if ($queue->waits === 0 && $queue->hasJobs() && !$queue->isRunByAnother()) {
                $scheduler === null ? $queue->drain() : $scheduler->spawn($queue->drain(...));
            }
        }
    }

    /** Sees to the callbacks that ended tasks have left. A task is not held up by them. */
    private static function sweep(): void
    {
        $isOutside = Origin::here()->task() === 0;
        if (!$isOutside && count(self::$withJobs) < self::$sweepAt) {
            return;
        }
        self::$sweepAt = (2 * count(self::$withJobs)) + 16;
        foreach (self::$withJobs as $queue) {
            if (!$queue->origin->hasEnded() || $queue->isRunByAnother()) {
                continue;
            }
            $isOutside ? $queue->drain() : Scheduler::current()?->spawn($queue->drain(...));
        }
    }

    private function push(Job $job): void
    {
        if ($job->ticket->origin->isCancelled()) {
            $job->ticket->dormant[] = $job;
            $job->ticket->waiters->wakeAll();
            return;
        }
        $this->jobs[] = $job;
        self::$withJobs[$this->origin->owner()] = $this;
        if ($this->origin->hasEnded()) {
            self::$sweepAt = 0;
        } elseif ($this->waits === 0 && $this->origin->owner() !== Job::origin()->owner()) {
            self::$unattended[$this->origin->owner()] = $this;
        }
        $this->idleOwner->wakeAll();
        $this->watchers->wakeAll();
    }

    public function hasJobs(): bool
    {
        return $this->jobs !== [];
    }

    public function isRunByAnother(): bool
    {
        $task = Origin::here()->task();
        foreach ($this->runners as $runner) {
            if ($runner->task() !== $task && $runner->isRunning()) {
                return true;
            }
        }
        return false;
    }

    public function drain(): void
    {
        while ($this->jobs !== []) {
            $job = array_shift($this->jobs);
            if ($this->jobs === []) {
                unset(self::$withJobs[$this->origin->owner()]);
            }
            if (!$job instanceof Job) {
                $job = new Job($job, new Ticket($this->origin));
            }
            $job->ticket->origin->isCancelled() ? $this->push($job) : $this->perform($job);
        }
    }

    /** Guzzle turns whatever a callback throws into a rejection. The task's cancellation is thrown on from here. */
    public function perform(Job $job): void
    {
        $here = Origin::here();
        $this->runners[spl_object_id($here)] = $here;
        try {
            $job();
        } finally {
            unset($this->runners[spl_object_id($here)]);
            $this->watchers->wakeAll();
        }
        Promises::rethrowCancellation($here);
    }
}
