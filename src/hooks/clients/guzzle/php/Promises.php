<?php

declare(strict_types=1);

namespace Scheduler\Internal\Guzzle;

use GuzzleHttp\Promise\Promise;
use GuzzleHttp\Promise\PromiseInterface;
use GuzzleHttp\Promise\TaskQueue;
use GuzzleHttp\Promise\Utils;
use Scheduler\CancelledError;
use Scheduler\Internal\Origin;
use WeakMap;

/** Follows each promise, so that its callbacks go to the queues of those who registered them. */
final class Promises
{
    /** The ticket of the callback that settle() is queueing. No other task runs meanwhile. */
    private static ?Ticket $settling = null;
    /** The ticket of a promise that the next queued callback will settle. */
    private static ?Ticket $announced = null;
    /** @var WeakMap<CancelledError, int>|null Cancellations that became rejections, and in which task. */
    private static ?WeakMap $caught = null;

    /** The seam of Promise::__construct(). then() makes a promise, so this also tells who registered a callback. */
    public static function issueTicket(mixed $waitFunction): Ticket
    {
        $ticket = self::$settling ?? new Ticket(Job::origin());
        self::$announced = is_array($waitFunction) && $waitFunction[0] instanceof TaskQueue ? $ticket : null;
        return $ticket;
    }

    public static function ticketForJob(): ?Ticket
    {
        [$ticket, self::$announced] = [self::$settling ?? self::$announced, null];
        return $ticket;
    }

    public static function isPending(PromiseInterface $promise): bool
    {
        return $promise->getState() === PromiseInterface::PENDING;
    }

    /** The seam of Promise::settle(). Guzzle queues all handlers as one callback, so it is given one at a time. */
    public static function settle(Promise $promise, string $state, mixed $value): void
    {
        $seams = Seams::of(Promise::class);
        if (!self::isPending($promise) || $value === $promise) {
            $seams->original($promise, 'settle', $state, $value);
            return;
        }
        if ($value instanceof CancelledError) {
            self::$caught ??= new WeakMap();
            self::$caught[$value] ??= Origin::here()->task();
        }
        $ticket = Ticket::of($promise);
        $handlers = $seams->property($promise, 'handlers');
        $outer = self::$settling;
        try {
            foreach ($handlers === [] ? [null] : $handlers as $handler) {
                self::$settling = $handler === null ? null : Ticket::of($handler[0]);
                $seams->set($promise, 'state', PromiseInterface::PENDING);
                $seams->set($promise, 'handlers', $handler === null ? [] : [$handler]);
                Origin::withoutSwitching(static fn(): mixed => $seams->original($promise, 'settle', $state, $value));
            }
        } finally {
            self::$settling = $outer;
        }
        $seams->set($promise, 'schedulerTicket', null);
        $ticket->waiters->wakeAll();
    }

    /** Throws the cancellation that has reached this task since $before, if Guzzle made a rejection of it. */
    public static function rethrowCancellation(Origin $before): void
    {
        if (!$before->isCancelled()) {
            return;
        }
        $latest = null;
        foreach (self::$caught ?? [] as $error => $task) {
            $latest = $task === $before->task() ? $error : $latest;
        }
        if ($latest !== null) {
            throw $latest;
        }
    }

    /**
     * The seam of Utils::inspect(), which catches everything.
     *
     * @return array<string, mixed>
     */
    public static function inspect(PromiseInterface $promise): array
    {
        $here = Origin::here();
        $outcome = Seams::of(Utils::class)->original(Utils::class, 'inspect', $promise);
        $reason = $outcome['reason'] ?? null;
        return $reason instanceof CancelledError && $here->isCancelled() ? throw $reason : $outcome;
    }
}
