<?php

declare(strict_types=1);

use Scheduler\AggregateException;
use Scheduler\CancelledError;
use Scheduler\ClosedException;
use Scheduler\DeadlockError;
use Scheduler\SchedulerInterface;
use Scheduler\Scope;
use Scheduler\Task;
use Scheduler\TimeoutException;

/**
 * A group of tasks with its options. All schedulers of a request share one loop.
 *
 * Inside a task, a wait parks that task and may throw {@see CancelledError}. Outside, it drives the loop until
 * it ends, and throws {@see DeadlockError} if nothing can end it. Times are seconds on a monotonic clock.
 */
final class Scheduler implements SchedulerInterface
{
    /**
     * @param null|callable(Throwable, Task<mixed>): void $onError Gets failures that nobody observed. The default logs them.
     * @param bool $hooks Whether PHP's own blocking calls park only their task.
     * @param float $grace How long, in all, a cancelled task's clean-up may wait.
     * @param bool $background For tasks that serve the whole request: they inherit no TaskLocal values, and are not
     *     logged as unfinished when it ends.
     */
    public function __construct(
        ?callable $onError = null,
        bool $hooks = true,
        float $grace = 1.0,
        bool $background = false,
    ) {}

    /** The scheduler of the running task, or null outside tasks. */
    public static function current(): ?Scheduler {}

    /**
     * Queues a task. It starts once the caller waits.
     *
     * @template T
     * @param callable(): T $task
     * @param null|callable(Throwable, Task<T>): void $onError Gets this task's failure.
     * @return Task<T>
     */
    public function spawn(callable $task, ?callable $onError = null, ?string $name = null): Task {}

    /**
     * Waits until this scheduler's tasks are done. Its own tasks must not call it.
     *
     * @throws TimeoutException After cancelling and awaiting the tasks that were left.
     */
    public function run(?float $timeout = null): void {}

    /** Waits at least this long. 0 is a yield, and INF waits until cancelled. */
    public function sleep(float $seconds): void {}

    /** Lets every other ready task run once. */
    public function yield(): void {}

    /**
     * Waits for bytes, end of file or an error. Bytes in PHP's or OpenSSL's buffer count.
     *
     * @param resource|Socket $stream
     * @return bool False if it timed out.
     * @throws ClosedException If the stream is closed meanwhile.
     */
    public function waitReadable($stream, ?float $timeout = null): bool {}

    /**
     * Waits until the stream takes bytes or has an error.
     *
     * @param resource|Socket $stream
     * @return bool False if it timed out.
     * @throws ClosedException If the stream is closed meanwhile.
     */
    public function waitWritable($stream, ?float $timeout = null): bool {}

    /** The monotonic clock, or the virtual one inside {@see simulate()}. Only differences mean anything. */
    public function now(): float {}

    /**
     * Runs the callables as tasks and returns their results, with the input's keys and order.
     * The first failure cancels the rest and is rethrown.
     *
     * @template TKey of array-key
     * @template T
     * @param iterable<TKey, callable(): T> $tasks
     * @param null|positive-int $limit How many run at once. With a limit, the iterable is consumed lazily.
     * @return array<TKey, T>
     * @throws TimeoutException
     */
    public function all(iterable $tasks, ?float $timeout = null, ?int $limit = null): array {}

    /**
     * Runs the callables as tasks and returns them finished, however they ended.
     * At the timeout the unfinished are cancelled, and their error is a {@see TimeoutException}.
     *
     * @template TKey of array-key
     * @template T
     * @param iterable<TKey, callable(): T> $tasks
     * @param null|positive-int $limit How many run at once. With a limit, the iterable is consumed lazily.
     * @return array<TKey, Task<T>>
     */
    public function settle(iterable $tasks, ?float $timeout = null, ?int $limit = null): array {}

    /**
     * Returns the first success and cancels the rest.
     *
     * @template T
     * @param iterable<array-key, callable(): T> $tasks
     * @return T
     * @throws AggregateException If none succeeds.
     * @throws TimeoutException
     */
    public function any(iterable $tasks, ?float $timeout = null): mixed {}

    /**
     * Calls $fn on each item in a task, and yields key and result as each finishes, in constant memory.
     * Work starts at the first iteration. A failure, or leaving the foreach, cancels the rest.
     *
     * @template TKey
     * @template TItem
     * @template T
     * @param iterable<TKey, TItem> $items
     * @param callable(TItem, TKey): T $fn
     * @param positive-int $limit How many run at once.
     * @return Traversable<TKey, T> Can be traversed once.
     */
    public function map(iterable $items, callable $fn, int $limit): Traversable {}

    /**
     * Runs $fn in the calling task and cancels it at the deadline. The task then goes on uncancelled.
     * When calls nest, the earliest deadline wins and its own call reports it.
     *
     * @template T
     * @param callable(): T $fn
     * @return T
     * @throws TimeoutException
     */
    public function timeout(float $seconds, callable $fn): mixed {}

    /**
     * Defers cancellation until $fn returns. It then arrives at the next wait.
     *
     * @template T
     * @param callable(): T $fn
     * @return T
     */
    public function shield(callable $fn): mixed {}

    /**
     * Returns the result of $fn once every child that it spawned in the scope is done.
     * The first failure cancels the other children and $fn, and is rethrown.
     *
     * @template T
     * @param callable(Scope): T $fn
     * @return T
     */
    public function scope(callable $fn): mixed {}

    /** Waits for one of the signals and returns its number. Handlers set with pcntl_signal() stay in place. */
    public function waitSignal(int ...$signals): int {}

    /**
     * Copies until end of file or $length, no faster than $to takes the bytes. Closes neither stream.
     *
     * @param resource|Socket $from
     * @param resource|Socket $to
     * @param null|non-negative-int $length
     * @return non-negative-int The bytes copied.
     * @throws ClosedException If either stream is closed meanwhile.
     */
    public function pipe($from, $to, ?int $length = null): int {}

    /** @return list<Task<mixed>> This scheduler's unfinished tasks. */
    public function tasks(): array {}

    /**
     * Counts of what is live now, and running totals of spawns, switches, polls and waits for a database connection.
     *
     * @return array{
     *     tasks: int, ready: int, timers: int, descriptors: int, stacks: int, idle_stacks: int,
     *     spawned: int, switches: int, polls: int, turn_waits: int, turn_wait_us: int, longest_turn_wait_us: int, ...
     * }
     */
    public function stats(): array {}

    /** Describes every unfinished task: name, state, spawn site, wait and PHP stack. */
    public static function dump(): string {}

    /**
     * Runs $fn and writes a timeline of its tasks to $path, as Chrome trace JSON.
     *
     * @template T
     * @param callable(): T $fn
     * @return T
     */
    public static function trace(string $path, callable $fn): mixed {}

    /**
     * Runs $fn as a task on a virtual clock, which jumps whenever every task waits on a timer.
     * Only $fn and the tasks that it spawns are on that clock, and the call waits for those of its scheduler.
     *
     * @template T
     * @param callable(): T $fn
     * @param ?int $seed Shuffles the order of ready tasks, the same way each time.
     * @param bool $strict Throws a failure that nobody observed, and a LogicException if a task is left unfinished.
     * @param bool $wallClock Makes time(), microtime(), hrtime(), date() and DateTime follow the virtual clock.
     * @return T
     */
    public static function simulate(
        callable $fn,
        ?int $seed = null,
        bool $strict = false,
        bool $wallClock = false,
    ): mixed {}

    /**
     * Stops the unfinished tasks of every scheduler and reports unobserved failures, as the end of a request does.
     * It is for servers that run many requests in one script.
     *
     * @throws Error Inside a task, and where PHP cannot switch.
     */
    public static function reset(): void {}

    /**
     * Sets the handler for unobserved failures that neither their task nor its scheduler has one for.
     * Without it they are logged. It lasts for the script.
     *
     * @param null|callable(Throwable, Task<mixed>): void $handler
     */
    public static function onError(?callable $handler = null): void {}
}
