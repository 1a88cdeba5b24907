<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

use Scheduler\Internal\Standing;
use Scheduler\Task;
use WeakReference;

/** One level of a DBAL transaction. The task that began it shares this object with the children that join it. */
final class Transaction
{
    public readonly int $level;

    /** The driver's connection. DBAL may have moved on to another, where this transaction does not exist. */
    public ?object $driver = null;
    public bool $isRollbackOnly = false;

    /** @var list<Participant> The other tasks whose changes a flush may have written in it. */
    public array $passengers = [];

    /** Null if it was begun outside tasks. */
    private readonly ?WeakReference $owner;
    private bool $hasEnded = false;

    public function __construct(
        public readonly ?self $parent,
    ) {
        $this->level = ($parent->level ?? 0) + 1;
        $this->owner = Standing::kinship() === null ? null : WeakReference::create(Task::current());
    }

    public function root(): self
    {
        return $this->parent?->root() ?? $this;
    }

    public function isOpen(): bool
    {
        return !$this->hasEnded && ($this->owner === null || $this->owner->get()?->isDone() === false);
    }

    public function isOpenToAll(): bool
    {
        return $this->owner === null;
    }

    public function isMine(): bool
    {
        return $this->owner?->get() === (Standing::kinship() === null ? null : Task::current());
    }

    public function encloses(?self $other): bool
    {
        return $other !== null && ($other === $this || $this->encloses($other->parent));
    }

    public function end(): void
    {
        [$this->hasEnded, $this->driver] = [true, null];
        if ($this->parent !== null) {
            array_push($this->parent->passengers, ...$this->passengers);
        }
        $this->passengers = [];
    }
}
