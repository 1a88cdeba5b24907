<?php

declare(strict_types=1);

namespace Scheduler\Internal\Guzzle;

use GuzzleHttp\Promise\Promise;
use Scheduler\Internal\Origin;

/** What a pending promise knows of tasks. The promise holds it, so the collector sees all that it holds. */
final class Ticket
{
    /** @var list<Job> Callbacks of cancelled code, which run only if somebody waits for this promise. */
    public array $dormant = [];
    /** Who is inside the promise's wait function. */
    public ?Origin $waiter = null;
    /** Woken when the promise settles, and when its wait function is free again. */
    public readonly Waiters $waiters;

    public function __construct(
        public readonly Origin $origin,
    ) {
        $this->waiters = new Waiters();
    }

    /** A promise that has none is older than the first task. */
    public static function of(Promise $promise): self
    {
        $ticket = &Seams::of(Promise::class)->property($promise, 'schedulerTicket');
        return $ticket ??= new self(Origin::outsideTasks());
    }
}
