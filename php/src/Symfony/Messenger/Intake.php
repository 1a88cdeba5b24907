<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Closure;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\Deferred;
use Scheduler\TimeoutException;
use Symfony\Component\Messenger\Envelope;
use Throwable;

/**
 * @internal The one task that talks to the transports. It takes a message whenever a slot is waiting for one.
 *
 * So a transport sees one consumer that does one thing at a time, as with Messenger's own worker.
 */
final class Intake
{
    /** @var array<int, array{Slot, Deferred}> The last to come is served first, so spare slots build no services. */
    private array $waiting = [];

    /** @var list<array{Closure, Deferred}> */
    private array $errands = [];

    /** The rate limiter is written for one caller, so nothing is taken while a message waits for it. */
    private ?Delivery $limited = null;
    private ?Deferred $change = null;
    private bool $isOpen = true;
    private bool $isFinished = false;
    private int $taken = 0;
    private float $pollAt = 0.0;
    private float $keepaliveAt;
    private readonly Upkeep $upkeep;

    /** @param Closure(?Throwable): void $stop Stops the whole worker. */
    public function __construct(
        public readonly Sources $sources,
        private readonly MainServices $services,
        private readonly Invocation $invocation,
        private readonly Scheduler $scheduler,
        private readonly Closure $stop,
    ) {
        $this->upkeep = new Upkeep($services, $invocation->resets(), $stop);
        $this->keepaliveAt = $scheduler->now() + ($invocation->keepalive ?? \INF);
    }

    public function next(Slot $slot): Delivery|Lull
    {
        $this->waiting[spl_object_id($slot)] = [$slot, $answer = new Deferred()];
        // A handler may have sent more messages.
        $this->pollAt = $slot->hasWorked ? 0.0 : $this->pollAt;
        $this->notify();
        try {
            return $answer->await();
        } finally {
            unset($this->waiting[spl_object_id($slot)]);
        }
    }

    public function admit(Delivery $delivery): void
    {
        if ($this->limited === $delivery) {
            $this->limited = null;
            $this->notify();
        }
    }

    /** @param 'ack'|'reject' $method */
    public function settle(string $method, Delivery $delivery, Envelope $envelope): void
    {
        $this->send(fn() => $this->sources->settle($method, $delivery, $envelope))->await();
    }

    public function putBack(Delivery $delivery, int $delay): void
    {
        $this->admit($delivery);
        $this->send(fn() => $this->sources->putBack($delivery, $delay));
    }

    public function close(): void
    {
        $this->isOpen = false;
        $this->notify();
    }

    /** Call once every slot has ended. */
    public function finish(): void
    {
        $this->isFinished = true;
        $this->close();
    }

    public function run(): void
    {
        while (!$this->isFinished || $this->errands !== []) {
            try {
                $this->step();
            } catch (CancelledError $cancellation) {
                throw $cancellation;
            } catch (Throwable $error) {
                ($this->stop)($error);
            }
        }
    }

    private function step(): void
    {
        $now = $this->scheduler->now();
        $wantsMessage = $this->isOpen && $this->waiting !== [] && $this->limited === null;
        if ($now >= $this->keepaliveAt) {
            $this->sources->keepAlive();
            $this->keepaliveAt = $this->scheduler->now() + $this->invocation->keepalive;
        } elseif ($this->errands !== []) {
            [$errand, $done] = array_shift($this->errands);
            try {
                $errand();
            } finally {
                $done->resolve();
            }
        } elseif (!$this->isOpen && $this->waiting !== []) {
            $this->answer(array_key_last($this->waiting), Lull::Closed);
        } elseif ($wantsMessage && $now >= $this->pollAt) {
            $this->upkeep->isDue() ? $this->upkeep->run($this->taken) : $this->poll();
        } else {
            $this->waitFor(min($this->keepaliveAt, $wantsMessage ? $this->pollAt : \INF) - $now);
        }
    }

    private function poll(): void
    {
        $start = $this->scheduler->now();
        $this->pollAt = $start + $this->invocation->sleep;
        $delivery = $this->sources->take((int) min(
            \count($this->waiting),
            $this->invocation->limit('limit') - $this->taken,
        ));
        if ($delivery === null) {
            $this->announceLull();
            // With no sleep, a transport that never waits would keep the slots from running.
            $this->scheduler->yield();
            return;
        }
        $this->pollAt = 0.0;
        if ($this->waiting === []) {
            $this->sources->putBack($delivery, 0);
            return;
        }
        $this->limited = $this->services->rateLimiters?->has($delivery->transport) ? $delivery : null;
        $this->answer(array_key_last($this->waiting), $delivery);
        if (++$this->taken >= $this->invocation->limit('limit')) {
            ($this->stop)(null);
        }
    }

    /**
     * The worker is idle when no handler runs. One slot hears of it each time, and each other once after its last
     * message. A slot with a batch to flush always does.
     */
    private function announceLull(): void
    {
        $held = array_sum(array_map(static fn(array $it): int => $it[0]->messagesInHand(), $this->waiting));
        $isIdle = $held === \count($this->sources->inHand());
        $last = array_key_last($this->waiting);
        foreach ($this->waiting as $id => [$slot]) {
            if ($slot->messagesInHand() > 0 || $isIdle && ($slot->hasWorked || $id === $last)) {
                $this->answer($id, Lull::Idle);
            }
        }
    }

    private function answer(int $id, Delivery|Lull $answer): void
    {
        [, $deferred] = $this->waiting[$id];
        unset($this->waiting[$id]);
        $deferred->resolve($answer);
    }

    private function send(Closure $errand): Deferred
    {
        $this->errands[] = [$errand, $done = new Deferred()];
        $this->notify();
        return $done;
    }

    private function notify(): void
    {
        [$change, $this->change] = [$this->change, null];
        $change?->resolve();
    }

    private function waitFor(float $seconds): void
    {
        try {
            ($this->change = new Deferred())->await(is_finite($seconds) ? $seconds : null);
        } catch (TimeoutException) {
            $this->change = null;
        }
    }
}
