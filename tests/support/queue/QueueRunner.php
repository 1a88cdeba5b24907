<?php

declare(strict_types=1);

require_once __DIR__ . '/Ledger.php';
require_once __DIR__ . '/ProcessManager.php';
require_once __DIR__ . '/QueueApplication.php';
require_once __DIR__ . '/QueueJob.php';
require_once __DIR__ . '/tables.php';

/**
 * Runs the same jobs through a framework's own worker and through ours, disturbs both at random moments, restarts them
 * as a process manager would, and compares the tables. QUEUE_JOBS and QUEUE_SEED change the run.
 */
final class QueueRunner
{
    private const SLOTS = 16;
    private const JOBS_BETWEEN_DISTURBANCES = 100;

    private readonly Random\Randomizer $random;

    /** @var list<array<string, int>> */
    private array $plans = [];

    public function __construct(
        private readonly QueueApplication $application,
    ) {
        $this->random = new Random\Randomizer(new Random\Engine\Mt19937((int) getenv('QUEUE_SEED')));
        foreach (range(1, (int) (getenv()['QUEUE_JOBS'] ?? 60)) as $id) {
            $this->plans[] = [
                'id' => $id,
                'milliseconds' => $this->random->getInt(0, 10),
                'fails' => [QueueJob::FAILS_ALWAYS, QueueJob::FAILS_ONCE, QueueJob::FAILS_ONCE][$id % 20] ?? 0,
                'follows' => (int) ($this->random->getInt(0, 4) === 0),
            ];
        }
    }

    /**
     * Prints a line for each worker. After SIGTERM alone, every job must have run exactly as often as planned. A kill or
     * a cut may repeat the jobs that were in hand.
     *
     * @param 'redis'|'database' $transport
     * @param 'SIGTERM'|'SIGKILL'|'cut' ...$disturbances
     */
    public function showComparison(string $transport, string ...$disturbances): void
    {
        foreach (['stock' => null, 'ours' => self::SLOTS] as $name => $slots) {
            $isGentle = array_diff($disturbances, ['SIGTERM']) === [];
            $this->application->reset($transport, redeliverAfter: $isGentle ? 600 : 3);
            $this->application->dispatch($this->plans);
            $ledger = new Ledger();
            $schedule = $this->schedule($disturbances);
            $manager = new ProcessManager(
                $this->application->command($slots),
                $slots === null,
                in_array('cut', $disturbances, true),
            );
            $faults = $this->work($manager, $schedule, $ledger);
            $inHand = count(array_diff($schedule, ['SIGTERM'])) * ($slots ?? 1);
            array_push($faults, ...judgeTables($this->application, $this->plans, $ledger->update(), $inHand));
            if ($slots !== null && ($ledger->mostAtOnce < 2 || $isGentle && $ledger->mostAtOnce > $slots)) {
                $faults[] = "{$ledger->mostAtOnce} jobs ran at once";
            }
            echo implode(', ', [$transport, ...$disturbances, $name]), ': ';
            echo $faults === [] ? 'right' : implode("\n", array_slice($faults, 0, 20)), "\n";
        }
    }

    /** @return array<int, string> Each disturbance, by how many attempts have ended before it. */
    private function schedule(array $disturbances): array
    {
        $jobs = count($this->plans);
        $count = $disturbances === [] ? 0 : max(count($disturbances), intdiv($jobs, self::JOBS_BETWEEN_DISTURBANCES));
        for ($schedule = [], $i = 0; $i < $count; $i++) {
            $moment = $this->random->getInt(intdiv($jobs * $i, $count) + 1, intdiv($jobs * ($i + 1), $count));
            $schedule[$moment] = $disturbances[$i % count($disturbances)];
        }

        return $schedule;
    }

    /** @return list<string> What went wrong. */
    private function work(ProcessManager $manager, array $schedule, Ledger $ledger): array
    {
        $isEmpty = fn(): bool => $this->application->waiting() === 0;
        foreach ($schedule as $moment => $disturbance) {
            // A worker that has yet to run a job may not be listening for signals.
            $moment = max($moment, $ledger->update()->ended + 1);
            $manager->until(static fn(): bool => $ledger->update()->ended >= $moment || $isEmpty());
            if ($ledger->update()->ended >= $moment) {
                $disturbance === 'cut' ? $manager->cut() : $manager->restart(constant($disturbance));
            }
        }
        $manager->until($isEmpty);

        return $manager->stop();
    }
}
