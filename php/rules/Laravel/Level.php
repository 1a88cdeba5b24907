<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use PDO;
use Scheduler\Semaphore;

/** A transaction or a savepoint, which the task that began it shares with its children. */
final class Level
{
    /** @var array<int, self> The innermost of the code outside tasks, by the connection's id. */
    public static array $outside = [];

    public bool $isOver = false;
    /** For {@see Turns}: the turn among the tasks inside this level, and the enclosing one that it holds. */
    public ?Semaphore $turn = null;
    public ?Semaphore $held = null;

    private function __construct(
        public readonly object $connection,
        public readonly int $depth,
        public readonly ?PDO $pdo,
        public readonly ?self $parent,
        public readonly ?object $task,
    ) {}

    public static function innermost(object $connection): ?self
    {
        return Own::$transactions[spl_object_id($connection)] ?? null;
    }

    public static function push(object $connection, int $depth, mixed $pdo): self
    {
        $level = new self(
            $connection,
            $depth,
            $pdo instanceof PDO ? $pdo : null,
            self::innermost($connection),
            Own::$task,
        );
        self::setInnermost($connection, $level);
        return $level;
    }

    /** Takes the running task out of this level, and returns the enclosing one. */
    public function pop(): ?self
    {
        self::setInnermost($this->connection, $this->parent);
        return $this->parent;
    }

    public function end(): void
    {
        [$this->isOver, $held, $this->held] = [true, $this->held, null];
        $held?->release();
    }

    public function encloses(?self $other): bool
    {
        return $other !== null && ($other === $this || $this->encloses($other->parent));
    }

    private static function setInnermost(object $connection, ?self $level): void
    {
        Own::$transactions = array_filter([spl_object_id($connection) => $level] + Own::$transactions);
        if (Own::$task === null) {
            self::$outside = Own::$transactions;
        }
    }
}
