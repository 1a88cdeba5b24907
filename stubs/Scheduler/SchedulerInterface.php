<?php

declare(strict_types=1);

namespace Scheduler;

use Throwable;
use Traversable;

/** The methods of {@see \Scheduler} that run jobs and tell time. Depend on it where a test should pass a fake. */
interface SchedulerInterface
{
    /**
     * @template T
     * @param callable(): T $task
     * @param null|callable(Throwable, Task<T>): void $onError
     * @return Task<T>
     */
    public function spawn(callable $task, ?callable $onError = null, ?string $name = null): Task;

    public function run(?float $timeout = null): void;

    public function sleep(float $seconds): void;

    public function yield(): void;

    public function now(): float;

    /**
     * @template TKey of array-key
     * @template T
     * @param iterable<TKey, callable(): T> $tasks
     * @param null|positive-int $limit
     * @return array<TKey, T>
     */
    public function all(iterable $tasks, ?float $timeout = null, ?int $limit = null): array;

    /**
     * @template TKey of array-key
     * @template T
     * @param iterable<TKey, callable(): T> $tasks
     * @param null|positive-int $limit
     * @return array<TKey, Task<T>>
     */
    public function settle(iterable $tasks, ?float $timeout = null, ?int $limit = null): array;

    /**
     * @template T
     * @param iterable<array-key, callable(): T> $tasks
     * @return T
     */
    public function any(iterable $tasks, ?float $timeout = null): mixed;

    /**
     * @template TKey
     * @template TItem
     * @template T
     * @param iterable<TKey, TItem> $items
     * @param callable(TItem, TKey): T $fn
     * @param positive-int $limit
     * @return Traversable<TKey, T>
     */
    public function map(iterable $items, callable $fn, int $limit): Traversable;

    /**
     * @template T
     * @param callable(): T $fn
     * @return T
     */
    public function timeout(float $seconds, callable $fn): mixed;

    /**
     * @template T
     * @param callable(): T $fn
     * @return T
     */
    public function shield(callable $fn): mixed;

    /**
     * @template T
     * @param callable(Scope): T $fn
     * @return T
     */
    public function scope(callable $fn): mixed;
}
