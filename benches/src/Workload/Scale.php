<?php

declare(strict_types=1);

namespace Bench\Workload;

use Closure;
use Generator;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\Channel;

/** How fiber_scheduler's costs grow with the number of tasks. Each figure is a task's whole life. */
final class Scale
{
    /** @return array<string, float> */
    public static function sleeps(int $tasks): array
    {
        $scheduler = new Scheduler();
        $sleep = static function () use ($scheduler): int {
            $scheduler->sleep(\mt_rand(1, 10) / 1000);
            return 1;
        };
        return Meter::time($tasks, static fn(): int => array_sum($scheduler->all(array_fill(0, $tasks, $sleep))));
    }

    /** @return array<string, float> */
    public static function cancels(int $tasks): array
    {
        $scheduler = new Scheduler();
        $sleep = static function () use ($scheduler): int {
            try {
                $scheduler->sleep(3600);
            } catch (CancelledError) {
                return 1;
            }
            return 0;
        };
        return self::parkThenWake($scheduler, $tasks, $sleep, static fn(Scheduler\Task $task) => $task->cancel());
    }

    /** @return array<string, float> */
    public static function channelWaits(int $tasks): array
    {
        $channel = new Channel();
        $receive = $channel->receive(...);
        return self::parkThenWake(new Scheduler(), $tasks, $receive, static fn() => $channel->send(1));
    }

    /** @return array<string, float> With the peak resident megabytes. */
    public static function map(int $items, int $limit): array
    {
        $scheduler = new Scheduler();
        $ones = static function () use ($items): Generator {
            for ($i = 0; $i < $items; $i++) {
                yield 1;
            }
        };
        $pass = static function (int $item) use ($scheduler): int {
            $scheduler->yield();
            return $item;
        };
        $sample = Meter::time($items, static function () use ($scheduler, $ones, $pass, $limit): int {
            $sum = 0;
            foreach ($scheduler->map($ones(), $pass, $limit) as $result) {
                $sum += $result;
            }
            return $sum;
        });
        return [...$sample, 'peak-resident' => Meter::residentKilobytes('VmHWM') / 1024];
    }

    /**
     * @param Closure(): int $wait Returns 1 when it ends as intended.
     * @param Closure(Scheduler\Task): void $wake
     * @return array<string, float> With the peak megabytes that count against memory_limit.
     */
    private static function parkThenWake(Scheduler $scheduler, int $tasks, Closure $wait, Closure $wake): array
    {
        $sample = Meter::time($tasks, static function () use ($scheduler, $tasks, $wait, $wake): int {
            [$handles, $ended] = [[], 0];
            $task = static function () use ($wait, &$ended): void {
                $outcome = $wait();
                $ended += $outcome;
            };
            for ($i = 0; $i < $tasks; $i++) {
                $handles[] = $scheduler->spawn($task);
            }
            $scheduler->spawn(static fn(): bool => array_walk($handles, $wake));
            $scheduler->run();
            return $ended;
        });
        return [...$sample, 'peak-heap' => memory_get_peak_usage(true) / (2 ** 20)];
    }

    /** @return array<string, float> Nanoseconds that each frame adds to a blocking call that parks. */
    public static function deepParks(int $depth, int $callbacks, int $parks): array
    {
        $park = static function () use ($parks): int {
            for ($i = 0; $i < $parks; $i++) {
                usleep(1);
            }
            return $i;
        };
        // A callback is two frames.
        $descend = static function (int $frames) use (&$descend, $park, $callbacks): int {
            if ($frames <= 0) {
                return $park();
            }
            return $callbacks > 0 ? array_map($descend, [$frames - 2])[0] : $descend($frames - 1);
        };
        $time = static fn(int $frames): float => Meter::time($parks, static fn(): int => Scheduler::simulate(
            static fn(): int => $descend($frames),
        ))['cpu'];
        return ['nanoseconds' => (($time($depth) - $time(0)) * 1000) / $depth];
    }
}
