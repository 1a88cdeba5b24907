<?php

declare(strict_types=1);

namespace Scheduler\Internal\Guzzle;

use Scheduler\Internal\Origin;

/** A queued callback, which runs in the task that registered it or as if it did. */
final class Job
{
    /** @var array<int, Origin|null> Whose callback each task is running, if another's. */
    private static array $actingFor = [];

    /** @param callable(): mixed $callback */
    public function __construct(
        private readonly mixed $callback,
        public readonly Ticket $ticket,
    ) {}

    /** Whom the running code works for. */
    public static function origin(): Origin
    {
        $here = Origin::here();
        return self::$actingFor[$here->task()] ?? $here;
    }

    public function __invoke(): void
    {
        $origin = $this->ticket->origin;
        if ($origin->owner() === self::origin()->owner()) {
            ($this->callback)();
            return;
        }
        $task = Origin::here()->task();
        $outer = self::$actingFor[$task] ?? null;
        self::$actingFor[$task] = $origin;
        try {
            $origin->run($this->callback);
        } finally {
            self::$actingFor[$task] = $outer;
            if ($outer === null) {
                unset(self::$actingFor[$task]);
            }
        }
    }
}
