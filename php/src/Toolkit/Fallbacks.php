<?php

declare(strict_types=1);

namespace Scheduler\Toolkit;

use Closure;
use Generator;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\SchedulerInterface;
use Scheduler\TimeoutException;
use Throwable;
use TypeError;
use ValueError;

/** A fan-out in which some tasks may fail or be late, and are then replaced. */
final class Fallbacks
{
    /** @var Closure(Throwable, array-key): mixed */
    private readonly Closure $onFallback;

    /**
     * @param array<array-key, mixed> $fallbacks By the key of the task. A Closure is called with the error, after the deadline if need be.
     * @param null|callable(Throwable, array-key): mixed $onFallback Hears of each error that is replaced. The default logs it.
     */
    public function __construct(
        private readonly array $fallbacks,
        ?callable $onFallback = null,
        private readonly SchedulerInterface $scheduler = new Scheduler(),
    ) {
        $this->onFallback = $onFallback === null ? self::log(...) : $onFallback(...);
    }

    /**
     * Like {@see Scheduler::all()}. A task that has no fallback is required: its failure cancels the rest and is rethrown.
     *
     * @template TKey of array-key
     * @param iterable<TKey, callable(): mixed> $tasks
     * @param null|positive-int $limit
     * @return array<TKey, mixed>
     * @throws TimeoutException If a required task is late.
     */
    public function all(iterable $tasks, ?float $timeout = null, ?int $limit = null): array
    {
        $unknown = \is_array($tasks) ? array_key_first(array_diff_key($this->fallbacks, $tasks)) : null;
        if ($unknown !== null) {
            throw new ValueError('There is a fallback for the key ' . self::quote($unknown) . ', but no task');
        }
        return $this->scheduler->all($this->guarded($tasks, new Deadline($this->scheduler, $timeout)), limit: $limit);
    }

    /**
     * @template TKey of array-key
     * @param iterable<TKey, mixed> $tasks
     * @return Generator<TKey, Closure(): mixed>
     */
    private function guarded(iterable $tasks, Deadline $deadline): Generator
    {
        foreach ($tasks as $key => $task) {
            // Else the mistake would only show as a fallback.
            if (!\is_callable($task)) {
                throw new TypeError('The task with key ' . self::quote($key) . ' must be a valid callback');
            }
            yield $key => fn(): mixed => $this->attempt($key, $task, $deadline);
        }
    }

    private function attempt(int|string $key, callable $task, Deadline $deadline): mixed
    {
        try {
            return $deadline->run($task);
        } catch (Throwable $error) {
            if ($error instanceof CancelledError || !\array_key_exists($key, $this->fallbacks)) {
                throw $error;
            }
            ($this->onFallback)($error, $key);
            $fallback = $this->fallbacks[$key];
            return $fallback instanceof Closure ? $fallback($error) : $fallback;
        }
    }

    private static function log(Throwable $error, int|string $key): void
    {
        error_log(\sprintf(
            'fiber_scheduler: %s fell back after %s %s in %s:%d',
            self::quote($key),
            $error::class,
            self::quote($error->getMessage()),
            $error->getFile(),
            $error->getLine(),
        ));
    }

    private static function quote(int|string $text): string
    {
        return \is_int($text) ? (string) $text : '"' . addcslashes($text, "\0..\37\"\\") . '"';
    }
}
