<?php

declare(strict_types=1);

namespace Scheduler;

/**
 * Lends resources, such as connections, to one task at a time. Borrowers are served in order.
 *
 * @template TResource
 */
final class Pool
{
    /**
     * @param callable(): TResource $create Called on demand.
     * @param positive-int $max How many resources may exist at once.
     * @param null|callable(TResource): bool $check False has the resource closed and replaced.
     * @param null|callable(TResource): void $close
     */
    public function __construct(callable $create, int $max, ?callable $check = null, ?callable $close = null) {}

    /**
     * Lets tasks' queries on $connection overlap, on siblings that are opened when they are needed.
     * The pool lasts as long as the connection. Drivers other than MySQL and PostgreSQL are left as they are.
     *
     * @template TConnection of \PDO|\mysqli
     * @param TConnection $connection
     * @param callable(): (\PDO|\mysqli) $create Connects, and repeats the session set-up that $connection has had.
     * @param positive-int $max How many connections may be open at once, with $connection itself.
     * @return Pool<TConnection>
     */
    public static function behind(\PDO|\mysqli $connection, callable $create, int $max): Pool {}

    /**
     * Lends one resource to $fn. If $fn is cancelled, the resource is closed and replaced.
     *
     * @template T
     * @param callable(TResource): T $fn
     * @return T
     * @throws ClosedException If the pool is closed.
     */
    public function with(callable $fn): mixed {}

    /** Closes idle resources now, and lent ones when they come back. */
    public function close(): void {}
}
