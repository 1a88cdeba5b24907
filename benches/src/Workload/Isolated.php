<?php

declare(strict_types=1);

namespace Bench\Workload;

use Scheduler;
use Scheduler\Deferred;
use Scheduler\Isolation;

/** What registered variables cost the tasks that never write them. */
final class Isolated
{
    private string $text = 'text';
    private int $number = 1;
    private ?self $object = null;

    /** @var list<int> */
    private array $list = [1];

    /** @return array<string, float> Nanoseconds that each variable adds to a switch. */
    public static function switches(int $properties, int $globals, int $each): array
    {
        $scheduler = new Scheduler();
        $tasks = array_fill(0, 100, static function () use ($scheduler, $each): int {
            for ($i = 0; $i < $each; $i++) {
                $scheduler->yield();
            }
            return $i;
        });
        $time = static fn(): float => Meter::time(100 * $each, static fn(): int => array_sum($scheduler->all(
            $tasks,
        )))['cpu'];
        $without = $time();
        $owners = self::register($properties);
        for ($i = 0; $i < $globals; $i++) {
            // @mago-expect lint:no-global
            $GLOBALS["isolated{$i}"] = $i;
            Isolation::globals("isolated{$i}");
        }
        return ['nanoseconds' => (($time() - $without) * 1000) / ((4 * count($owners)) + $globals)];
    }

    /** @return array<string, float> Resident kilobytes for each task while all are parked. */
    public static function parked(int $properties, int $tasks): array
    {
        [$scheduler, $end, $owners] = [new Scheduler(), new Deferred(), self::register($properties)];
        $before = Meter::residentKilobytes();
        $wait = $end->await(...);
        for ($i = 0; $i < $tasks; $i++) {
            $scheduler->spawn($wait);
        }
        $scheduler->yield();
        Meter::expect($tasks, $scheduler->stats()['stacks'], 'tasks parked');
        Meter::expect($properties, 4 * count($owners), 'properties registered');
        $sample = ['resident' => (Meter::residentKilobytes() - $before) / $tasks];
        $end->resolve();
        $scheduler->run();
        return $sample;
    }

    /** @return list<self> */
    private static function register(int $properties): array
    {
        $owners = [];
        while ((4 * count($owners)) < $properties) {
            $owner = new self();
            Isolation::properties($owner, 'text', 'number', 'object', 'list');
            $owners[] = $owner;
        }
        return $owners;
    }
}
