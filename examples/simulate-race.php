<?php

// Finds a race that the usual order of tasks hides, replays it from its seed, and checks the fix.
//
//     php examples/simulate-race.php
//
// A reader fills a cache from a database while a writer changes the price and clears the cache. If the reader
// loads the old price first and stores it last, the cache stays wrong.

declare(strict_types=1);

use Scheduler\Semaphore;

const SEEDS = 200;

/** A stand-in for a database or a cache: each call is one round trip. */
final class Store
{
    public function __construct(
        private readonly string $name,
        private ?int $price,
    ) {}

    public function get(): ?int
    {
        usleep(1000);
        echo "  {$this->name} gives ", $this->price ?? 'nothing', "\n";

        return $this->price;
    }

    public function set(?int $price): void
    {
        usleep(1000);
        echo "  {$this->name} takes ", $price ?? 'nothing', "\n";
        $this->price = $price;
    }
}

/** Whether the cache agrees with the database after a price change and a read that overlap. */
function staysConsistent(bool $locked): bool
{
    $database = new Store('database', 100);
    $cache = new Store('cache', null);
    $write = static function () use ($database, $cache): void {
        $database->set(120);
        $cache->set(null);
    };
    $read = static fn() => $cache->set($database->get());

    $lock = new Semaphore();
    (new Scheduler())->all(
        $locked ? [static fn() => $lock->with($write), static fn() => $lock->with($read)] : [$write, $read],
    );

    return in_array($cache->get(), [null, 120], true);
}

function passes(bool $locked, ?int $seed): bool
{
    ob_start();
    $consistent = Scheduler::simulate(static fn(): bool => staysConsistent($locked), $seed, strict: true);
    ob_end_clean();

    return $consistent;
}

/** @return list<int> */
function failingSeeds(bool $locked): array
{
    return array_values(array_filter(range(1, SEEDS), static fn(int $seed): bool => !passes($locked, $seed)));
}

echo 'In the usual order, the test ', passes(locked: false, seed: null) ? 'passes' : 'fails', "\n";

$seeds = failingSeeds(locked: false);
printf("%d of %d seeds leave a stale price\n", count($seeds), SEEDS);
foreach (array_slice($seeds, 0, 1) as $seed) {
    echo "Replaying seed {$seed}:\n";
    Scheduler::simulate(static fn(): bool => staysConsistent(locked: false), $seed, strict: true);
}

printf("With a lock, %d do\n", count(failingSeeds(locked: true)));
