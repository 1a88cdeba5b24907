<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Scheduler\Internal\Standing;
use Scheduler\Internal\Writes;
use Scheduler\Task;
use WeakReference;

/** What one task, or the code outside tasks, has to do with one entity manager. */
final class Participant
{
    /** @var array<int, true> The ids of the entities that the manager has given it. */
    public array $obtained = [];
    public bool $hasQueried = false;
    public bool $isWorking = false;
    public bool $isClosing = false;
    public bool $hasFailed = false;
    public ?Goal $waitsTo = null;

    /** Set when all tasks wait for each other, and this one has to go on regardless. */
    public bool $isForced = false;

    /** Why it can no longer flush its changes. */
    public ?string $loss = null;

    /**
     * @param ?WeakReference<Task> $task
     * @param int $inherits It may hold the entities whose number in Participants is up to this.
     * @param ?list<int> $ancestry
     */
    public function __construct(
        private readonly ?WeakReference $task,
        public readonly int $inherits,
        public readonly int $number = 0,
        public readonly ?array $ancestry = [],
    ) {}

    public static function ofRunningTask(int $inherits): self
    {
        return new self(WeakReference::create(Task::current()), $inherits, Writes::writer(), Standing::ancestry());
    }

    public function hasEnded(): bool
    {
        return $this->task !== null && $this->task->get()?->isDone() !== false;
    }

    public function descendsFrom(self $other): bool
    {
        return (
            $other->ancestry !== null
            && $other->ancestry === \array_slice($this->ancestry ?? [], 0, \count($other->ancestry))
        );
    }

    /** Whether serial code would have begun it only once the other had ended. */
    public function follows(self $other): bool
    {
        foreach ($this->ancestry ?? [] as $depth => $number) {
            if ($number !== ($other->ancestry[$depth] ?? $number)) {
                return $number > $other->ancestry[$depth];
            }
        }
        return false;
    }

    public function obtain(mixed $entity): void
    {
        if (\is_object($entity)) {
            $this->obtained[spl_object_id($entity)] = true;
        }
    }

    public function lose(string $reason): void
    {
        $this->loss ??= $reason;
    }

    /** Whether it has come to a point where its changes are whole. */
    public function isAtRest(): bool
    {
        return $this->waitsTo !== null && $this->waitsTo !== Goal::Read;
    }

    public function isRunning(): bool
    {
        return $this->task === null
            ? Standing::kinship() === null
            : $this->task->get() === Task::current() && Task::current() !== null;
    }

    /** Whether it is alive, and is not waiting for the running task. */
    public function isConcurrent(): bool
    {
        return !$this->hasEnded() && !Standing::isWaitingForMe($this->task?->get());
    }

    /** Whether it is held up on its way to the database, and so will write its own changes later. */
    public function isQueued(): bool
    {
        $task = $this->task?->get();
        return $this->waitsTo !== null || $task !== null && Standing::isWaitingForConnection($task);
    }

    public function name(): string
    {
        return $this->task?->get()?->name() ?? 'the code outside tasks';
    }
}
