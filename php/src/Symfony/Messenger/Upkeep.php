<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Closure;
use Symfony\Component\Messenger\EventListener\StopWorkerOnRestartSignalListener;

/** @internal What the intake does between polls, at most once a second. */
final class Upkeep
{
    private readonly float $startTime;
    private float $dueAt = 0.0;
    private int $takenAtReset = 0;

    /** @param Closure(): void $stop Stops the whole worker. */
    public function __construct(
        private readonly MainServices $services,
        private readonly bool $resets,
        private readonly Closure $stop,
    ) {
        $this->startTime = microtime(true);
    }

    public function isDue(): bool
    {
        return hrtime(true) >= $this->dueAt;
    }

    /** @param int $taken How many messages there have been. */
    public function run(int $taken): void
    {
        // Slots look too, but not while they are idle beside a long job.
        $key = StopWorkerOnRestartSignalListener::RESTART_REQUESTED_TIMESTAMP_KEY;
        if ($this->services->restartSignals?->getItem($key)->get() > $this->startTime) {
            $this->services->logger?->info('Worker stopped because a restart was requested.');
            ($this->stop)();
        }
        // The console's container collects the transports' queries and log lines.
        $container = $this->services->kernel->getContainer();
        if ($this->resets && $taken > $this->takenAtReset && $container->has('services_resetter')) {
            $this->takenAtReset = $taken;
            $container->get('services_resetter')->reset();
        }
        $this->dueAt = hrtime(true) + 1e9;
    }
}
