<?php

declare(strict_types=1);

namespace Scheduler;

use Countable;
use Iterator;
use IteratorAggregate;

/**
 * A queue between tasks. Waiters are served in order, and a cancelled one loses no value.
 *
 * @template T
 * @implements IteratorAggregate<int, T>
 */
final class Channel implements IteratorAggregate, Countable
{
    /** @param non-negative-int $capacity How many values it buffers. With 0, sender and receiver meet. */
    public function __construct(int $capacity = 0) {}

    /**
     * Waits until a receiver or the buffer has taken the value.
     *
     * @param T $value
     * @throws ClosedException
     */
    public function send(mixed $value): void {}

    /**
     * @return T
     * @throws ClosedException Once the channel is closed and drained.
     */
    public function receive(): mixed {}

    /** Wakes all waiters with {@see ClosedException}. Buffered values can still be received. */
    public function close(): void {}

    /**
     * Receives one value from the first channel that has one.
     *
     * @template TKey of array-key
     * @template TValue
     * @param non-empty-array<TKey, Channel<TValue>> $channels
     * @return array{TKey, TValue}
     * @throws ClosedException Once every channel is closed and drained.
     */
    public static function select(array $channels): array {}

    /** @return Iterator<int, T> Receives until the channel is closed and drained. */
    public function getIterator(): Iterator {}

    /** @return non-negative-int How many values are buffered. */
    public function count(): int {}
}
