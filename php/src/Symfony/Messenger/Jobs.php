<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Closure;
use LogicException;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\Scope;
use Scheduler\TimeoutException;
use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Exception\HandlerFailedException;
use Symfony\Component\Messenger\Stamp\NoAutoAckStamp;
use Throwable;

/** @internal Runs one slot's handlers within the timeout and the drain deadline. */
final class Jobs
{
    public ?SlotServices $services = null;

    /** A job that was stopped half-way may have left any service unusable. */
    public bool $hasTimedOut = false;
    private bool $isCut = false;
    private ?Scope $scope = null;
    private ?Envelope $running = null;
    private float $deadline = \INF;

    public function __construct(
        private readonly Scheduler $scheduler,
        private readonly float $timeout,
    ) {}

    /** @param Closure(): Envelope $dispatch */
    public function run(Envelope $envelope, Closure $dispatch): Envelope
    {
        if ($this->isCut) {
            throw new DrainDeadline();
        }
        // The message is acknowledged on another connection, so what an open transaction holds would be lost.
        try {
            $envelope = $this->runUntilCut($envelope, $dispatch);
        } catch (Throwable $error) {
            $this->services->rollBack();
            throw $error;
        }
        if ($envelope->last(NoAutoAckStamp::class) === null && $this->services->rollBack()) {
            $class = $envelope->getMessage()::class;
            throw new LogicException("The handler of {$class} left a transaction open, which was rolled back.");
        }
        return $envelope;
    }

    /** Ends the running job, and refuses further ones. */
    public function cut(): void
    {
        $this->isCut = true;
        $this->scope?->spawn(static fn() => throw new DrainDeadline());
    }

    /** The failure of the running job, if it is this many seconds past its deadline. */
    public function overdueBy(float $seconds): ?MessageTimeoutException
    {
        return $this->running !== null && $this->scheduler->now() >= ($this->deadline + $seconds)
            ? new MessageTimeoutException($this->running->getMessage()::class, $this->timeout)
            : null;
    }

    private function runUntilCut(Envelope $envelope, Closure $dispatch): Envelope
    {
        $outcome = null;
        try {
            $this->scheduler->scope(function (Scope $scope) use ($envelope, $dispatch, &$outcome): void {
                [$this->scope, $this->running] = [$scope, $envelope];
                $this->deadline = $this->scheduler->now() + $this->timeout;
                try {
                    $this->scheduler->timeout($this->timeout, static function () use ($dispatch, &$outcome): void {
                        $outcome = $dispatch();
                    });
                } catch (Throwable $error) {
                    $failure = $this->overdueBy(0.0) === null ? $error : $this->nameDeadline($error);
                    // A handler that caught the cancellation and returned has done its work.
                    $outcome ??= $failure;
                } finally {
                    [$this->scope, $this->running] = [null, null];
                }
            });
        } catch (DrainDeadline $cut) {
            if ($outcome instanceof Throwable) {
                // The handlers that have finished need not run again.
                $delivery = $envelope->last(Delivery::class);
                $delivery->envelope = $outcome instanceof HandlerFailedException
                    ? $outcome->getEnvelope()->withoutAll(Delivery::class)
                    : $delivery->envelope;
                throw $cut;
            }
        }
        return $outcome instanceof Throwable ? throw $outcome : $outcome;
    }

    private function nameDeadline(Throwable $error): Throwable
    {
        $this->hasTimedOut = true;
        if ($error instanceof HandlerFailedException) {
            $errors = array_map($this->nameDeadline(...), $error->getWrappedExceptions());
            return new HandlerFailedException($error->getEnvelope(), $errors);
        }
        for ($cause = $error; $cause !== null; $cause = $cause->getPrevious()) {
            if ($cause instanceof CancelledError || $cause instanceof TimeoutException) {
                return new MessageTimeoutException($this->running->getMessage()::class, $this->timeout, $error);
            }
        }
        return $error;
    }
}
