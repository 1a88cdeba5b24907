<?php

declare(strict_types=1);

namespace Scheduler\Revolt\Internal;

use Error;
use Fiber;
use Override;
use Revolt\EventLoop;
use Scheduler\Deferred;
use Throwable;
use WeakReference;

/**
 * Parks a task, or drives the loop outside one. Revolt's own would call Fiber::suspend(), which only yields a task.
 *
 * A wait that ends some other way, above all by cancellation, abandons the suspension. Whoever still holds it
 * resumes it to no effect, so a late result cannot end a later wait.
 *
 * @internal
 * @implements EventLoop\Suspension<mixed>
 */
final class Suspension implements EventLoop\Suspension
{
    /** @var ?WeakReference<Fiber> */
    private readonly ?WeakReference $fiber;

    /** @var ?Deferred<null> The wait in progress. */
    private ?Deferred $wait = null;

    /** @var ?array{mixed, ?Throwable} What that wait is to return or throw. */
    private ?array $outcome = null;

    private bool $abandoned = false;

    public function __construct(
        private readonly Loop $loop,
    ) {
        $fiber = Fiber::getCurrent();
        $this->fiber = $fiber === null ? null : WeakReference::create($fiber);
    }

    public function isAbandoned(): bool
    {
        return $this->abandoned;
    }

    #[Override]
    public function suspend(): mixed
    {
        if ($this->abandoned) {
            throw new Error(
                'Suspension cannot be suspended after an uncaught exception or a cancellation: call getSuspension() again',
            );
        }

        if ($this->wait !== null) {
            throw new Error('Must call resume() or throw() before calling suspend() again');
        }

        if ($this->fiber?->get() !== Fiber::getCurrent()) {
            throw new Error('Must not call suspend() from another fiber');
        }

        $this->wait = new Deferred();
        $resumed = false;
        try {
            $this->loop->park($this->wait);
            $resumed = true;
            $outcome = $this->outcome ?? [null, null];
        } finally {
            $this->abandoned = !$resumed;
            $this->wait = $this->outcome = null;
        }

        return $outcome[1] === null ? $outcome[0] : throw $outcome[1];
    }

    #[Override]
    public function resume(mixed $value = null): void
    {
        $this->settle('resume', $value, null);
    }

    #[Override]
    public function throw(Throwable $throwable): void
    {
        $this->settle('throw', null, $throwable);
    }

    private function settle(string $method, mixed $value, ?Throwable $error): void
    {
        if ($this->abandoned) {
            return;
        }

        if ($this->wait === null || $this->outcome !== null) {
            throw new Error("Must call suspend() before calling {$method}()");
        }

        $this->outcome = [$value, $error];
        $this->loop->workers->queue($this->wait);
    }
}
