<?php

declare(strict_types=1);

namespace Scheduler\Internal\Guzzle;

use GuzzleHttp\Promise\Promise;
use GuzzleHttp\Promise\PromiseInterface;
use GuzzleHttp\Promise\Utils;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\Internal\Origin;

/** Any number of tasks may wait for a promise, and a cancelled wait leaves it as it was. */
final class Wait
{
    /** The seam of Promise::waitIfPending(). */
    public static function await(Promise $promise): void
    {
        if (Promises::isPending($promise)) {
            Transfers::outsideTick(static fn() => self::awaitPending($promise, Ticket::of($promise)));
        }
    }

    private static function awaitPending(Promise $promise, Ticket $ticket): void
    {
        $own = Queue::of(Job::origin());
        $registrants = Queue::of($ticket->origin);
        $couldWait = false;
        $own->waits++;
        try {
            do {
                $couldWait = self::advance($promise, $ticket) || $couldWait;
                Utils::queue()->run();
            } while (self::awaitCallbacks($promise, $ticket, $own, $registrants));
        } finally {
            $own->waits--;
        }
        if (!Promises::isPending($promise)) {
            return;
        }
        // Without a way to wait, Guzzle's own code gives the reason.
        $couldWait
            ? $promise->reject('Invoking the wait callback did not resolve the promise')
            : Seams::of(Promise::class)->original($promise, 'waitIfPending');
    }

    /** Waits for what the promise depends on. Returns whether there was any such thing. */
    private static function advance(Promise $promise, Ticket $ticket): bool
    {
        $seams = Seams::of(Promise::class);
        $waitFunction = $seams->property($promise, 'waitFn');
        if ($waitFunction !== null) {
            self::invoke($promise, $ticket, $waitFunction);
            return true;
        }
        $ancestors = $seams->property($promise, 'waitList') ?? [];
        foreach ($ancestors as $result) {
            do {
                self::await($result);
                $result = $seams->property($result, 'result');
            } while ($result instanceof Promise);
            if ($result instanceof PromiseInterface) {
                $result->wait(false);
            }
        }
        return $ancestors !== [];
    }

    /** Lets Guzzle call the wait function, but puts it back if the wait is cancelled. */
    private static function invoke(Promise $promise, Ticket $ticket, mixed $waitFunction): void
    {
        $seams = Seams::of(Promise::class);
        $here = Origin::here();
        $cancellation = null;
        $wait = Transfers::waitFunction($promise, $waitFunction) ?? $waitFunction;
        $seams->set($promise, 'waitFn', static function () use ($wait, $here, &$cancellation): void {
            try {
                $wait(true);
            } catch (CancelledError $error) {
                $cancellation = $here->isCancelled() ? $error : throw $error;
            }
        });
        $ticket->waiter = $here;
        try {
            $seams->call($promise, 'invokeWaitFn');
        } finally {
            $ticket->waiter = null;
            $ticket->waiters->wakeAll();
        }
        if ($cancellation !== null) {
            $seams->set($promise, 'waitFn', Promises::isPending($promise) ? $waitFunction : null);
            throw $cancellation;
        }
    }

    /** Runs or waits for what other tasks owe the promise. Returns whether to look at it again. */
    private static function awaitCallbacks(Promise $promise, Ticket $ticket, Queue $own, Queue $registrants): bool
    {
        // An owner that is waiting has been woken, and gets the chance to run its callbacks itself.
        if ($registrants->hasJobs()) {
            if (!$registrants->idleOwner->isEmpty() && Origin::canPark()) {
                Scheduler::current()?->yield();
            }
            $registrants->drain();
            return true;
        }
        if (!Promises::isPending($promise)) {
            return false;
        }
        if ($ticket->dormant !== []) {
            $registrants->perform(array_shift($ticket->dormant));
            return true;
        }
        $waiter = $ticket->waiter;
        if ($registrants->isRunByAnother() || $waiter?->isRunning() && $waiter->task() !== Origin::here()->task()) {
            Waiters::park([$ticket->waiters, $registrants->watchers, $own->idleOwner]);
            return true;
        }
        return false;
    }
}
