<?php

declare(strict_types=1);

namespace Bench\Harness;

use Closure;
use Ledger;
use QueueApplication;
use WorkerProcess;

/** Measures the queue workers of the application that a framework's tests define, on Redis. */
final class Queues
{
    private const JOB_MILLISECONDS = 100;
    private const JOBS_FOR_EACH_SLOT = 30;
    private const GROWTH_JOBS = 100_000;

    private function __construct(
        private readonly QueueApplication $application,
    ) {}

    /** @return array<string, self> */
    public static function present(): array
    {
        $queues = [];
        foreach (glob(dirname(__DIR__, 3) . '/tests/*/queue.php') as $file) {
            $application = require $file;
            if ($application->obstacle() === null) {
                $queues[basename(dirname($file))] = new self($application);
            }
        }
        return $queues;
    }

    /**
     * @param ?int $slots Null for the framework's own worker, without the extension.
     * @return array<string, float> Milliseconds for each job, from the first one's start, and peak megabytes.
     */
    public function rate(?int $slots): array
    {
        $jobs = self::JOBS_FOR_EACH_SLOT * ($slots ?? 1);
        return $this->run($slots, $jobs, self::JOB_MILLISECONDS, static function (
            WorkerProcess $worker,
            Ledger $ledger,
        ) use ($jobs): array {
            $worker->until(static fn(): bool => $ledger->update()->ended >= $jobs);
            return ['wall' => (1000 * end($ledger->endings)) / $jobs, 'peak-resident' => $worker->megabytes('VmHWM')];
        });
    }

    /** @return array<string, float> The worker's own megabytes after a tenth of the jobs, and after all. */
    public function growth(): array
    {
        return $this->run(16, self::GROWTH_JOBS, 1, static function (WorkerProcess $worker, Ledger $ledger): array {
            $after = static function (int $jobs) use ($worker, $ledger): float {
                $worker->until(static fn(): bool => $ledger->update()->ended >= $jobs, 3600);
                return $worker->megabytes('RssAnon');
            };
            return ['after a tenth' => $after(self::GROWTH_JOBS / 10), 'after all' => $after(self::GROWTH_JOBS)];
        });
    }

    /** @return array<string, float> */
    private function run(?int $slots, int $jobs, int $milliseconds, Closure $measure): array
    {
        $this->application->reset('redis', redeliverAfter: 600);
        $plan = static fn(int $id): array => ['id' => $id, 'milliseconds' => $milliseconds, 'onlyWaits' => 1];
        $this->application->dispatch(array_map($plan, range(1, $jobs)));
        $ledger = new Ledger();
        return $measure(new WorkerProcess($this->application->command($slots), hasExtension: $slots !== null), $ledger);
    }
}
