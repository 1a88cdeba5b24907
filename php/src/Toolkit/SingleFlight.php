<?php

declare(strict_types=1);

namespace Scheduler\Toolkit;

use Closure;
use Scheduler\CancelledError;
use Scheduler\Deferred;
use Scheduler\TaskLocal;
use Throwable;

/** Tasks that ask for one key at the same time share one call. Nothing is kept afterwards. */
final class SingleFlight
{
    /** @var array<array-key, Deferred<null|Closure(): mixed>> Each gives the outcome, or null if its caller was stopped. */
    private array $flights = [];

    /** @var TaskLocal<list<Deferred<null|Closure(): mixed>>> The flights that the running code is part of. */
    private readonly TaskLocal $within;

    public function __construct()
    {
        /** @var list<Deferred<null|Closure(): mixed>> $none */
        $none = [];
        $this->within = new TaskLocal($none);
    }

    /**
     * The first caller runs $fn, and the others get its result or its error. If it is cancelled, the next runs its own.
     *
     * @template T
     * @param callable(): T $fn
     * @return T
     */
    public function run(int|string $key, callable $fn): mixed
    {
        while (isset($this->flights[$key])) {
            // It would wait for itself.
            if (\in_array($this->flights[$key], $this->within->get(), true)) {
                return $fn();
            }
            $outcome = $this->flights[$key]->await();
            if ($outcome !== null) {
                /** @var T */
                return $outcome();
            }
        }
        return $this->lead($key, $fn);
    }

    /**
     * @template T
     * @param callable(): T $fn
     * @return T
     */
    private function lead(int|string $key, callable $fn): mixed
    {
        /** @var Deferred<null|Closure(): mixed> $flight */
        $flight = new Deferred();
        [$this->flights[$key], $outer, $outcome] = [$flight, $this->within->get(), null];
        $this->within->set([...$outer, $flight]);
        try {
            $result = $fn();
            $outcome = static fn(): mixed => $result;
            return $result;
        } catch (Throwable $error) {
            $outcome = $error instanceof CancelledError ? null : static fn(): never => throw $error;
            throw $error;
        } finally {
            $this->within->set($outer);
            unset($this->flights[$key]);
            $flight->resolve($outcome);
        }
    }
}
