<?php

declare(strict_types=1);

namespace Bench\Workload;

use Bench\Contender\Channels;
use Bench\Contender\Tasks;
use Fiber;

/** Tasks, timers and channels, as every contender has them. */
final class Core
{
    /** @return array<string, float> The unit of several targets. */
    public static function bareFiber(int $roundTrips): array
    {
        $fiber = new Fiber(static function (): never {
            while (true) {
                Fiber::suspend();
            }
        });
        $fiber->start();
        return Meter::time($roundTrips, static function () use ($fiber, $roundTrips): int {
            for ($i = 0; $i < $roundTrips; $i++) {
                $fiber->resume();
            }
            return $i;
        });
    }

    /** @return array<string, float> */
    public static function yields(Tasks $contender, int $tasks, int $each): array
    {
        return Meter::time($tasks * $each, static function () use ($contender, $tasks, $each): int {
            $finished = 0;
            $contender->together($tasks, $contender->yielder($each, $finished));
            return $finished * $each;
        });
    }

    /** @return array<string, float> */
    public static function spawns(Tasks $contender, int $tasks): array
    {
        return Meter::time($tasks, static function () use ($contender, $tasks): int {
            $finished = 0;
            $contender->together($tasks, static function () use (&$finished): void {
                $finished++;
            });
            return $finished;
        });
    }

    /** @return array<string, float> */
    public static function waves(Tasks $contender, int $tasks, int $waves): array
    {
        return Meter::time($tasks * $waves, static function () use ($contender, $tasks, $waves): int {
            $finished = 0;
            $task = $contender->yielder(1, $finished);
            for ($i = 0; $i < $waves; $i++) {
                $contender->together($tasks, $task);
            }
            return $finished;
        });
    }

    /** @return array<string, float> With the percentage of timers that fired early. */
    public static function timers(Tasks $contender, int $tasks, int $each): array
    {
        [$sleep, $fired, $early] = [$contender->sleeper(), 0, 0];
        $task = static function () use ($sleep, $each, &$fired, &$early): void {
            for ($i = 0; $i < $each; $i++) {
                $milliseconds = \mt_rand(1, 10);
                $due = \hrtime(true) + ($milliseconds * 1_000_000);
                $sleep($milliseconds / 1000);
                $early += (int) (\hrtime(true) < $due);
            }
            $fired += $each;
        };
        mt_srand(1);
        $sample = Meter::time($tasks * $each, static function () use ($contender, $tasks, $task, &$fired): int {
            $contender->together($tasks, $task);
            return $fired;
        });
        return [...$sample, 'early' => (100.0 * $early) / $fired];
    }

    /** @return array<string, float> Kilobytes for each task while all are parked, and once they have ended. */
    public static function parked(Tasks $contender, int $tasks): array
    {
        [$sleep, $started, $woken, $sample] = [$contender->sleeper(), 0, 0, []];
        $contender->together(1, static fn(): mixed => $sleep(0.001));
        [$resident, $heap] = [Meter::residentKilobytes(), memory_get_usage()];
        $task = static function () use ($sleep, $tasks, $resident, $heap, &$started, &$woken, &$sample): void {
            if ($started++ === $tasks) {
                Meter::expect(0, $woken, 'tasks woke before the last one started');
                $sample['resident'] = (Meter::peakKilobytes() - $resident) / $tasks;
                $sample['heap'] = ((memory_get_usage() - $heap) / 1024) / $tasks;
            }
            $sleep(0.01);
            $woken++;
        };
        Meter::counted(static fn() => $contender->together($tasks + 1, $task));
        // What PHP's own allocator holds on to is not the contender's doing.
        gc_mem_caches();
        return [...$sample, 'kept' => (Meter::residentKilobytes() - $resident) / $tasks];
    }

    /** @return array<string, float> */
    public static function roundTrips(Channels $contender, int $roundTrips): array
    {
        return Meter::time($roundTrips, static fn(): int => $contender->bounce($roundTrips));
    }

    /** @return array<string, float> */
    public static function bufferedItems(Channels $contender, int $items, int $capacity): array
    {
        return Meter::time($items, static fn(): int => $contender->stream($items, $capacity));
    }
}
