<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Scheduler\Deferred;

/** The place of one job at a time. */
final class Slot
{
    /** Whether it has been let take a job, and has yet to learn if there is one. */
    public bool $isTaking = false;
    /** Whether its next sleep is the rest after a job. */
    public bool $isOwedRest = false;
    public ?Deferred $wakeUp = null;

    public function __construct(
        public readonly int $number,
    ) {}
}
