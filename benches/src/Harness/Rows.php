<?php

declare(strict_types=1);

namespace Bench\Harness;

use Bench\Workload\Behind;
use Bench\Workload\Brokers;
use Bench\Workload\Clients;
use Bench\Workload\Copy;
use Bench\Workload\Core;
use Bench\Workload\Deadline;
use Bench\Workload\Isolated;
use Bench\Workload\Overlap;
use Bench\Workload\Scale;
use Bench\Workload\SlowServer;
use Closure;

/** What is measured, at what size, and against which targets. */
final class Rows
{
    private const IDLE_CONNECTIONS = 9000;
    private const HOOKED = [Setup::OURS, Setup::BASELINE, Setup::SWOOLE, Setup::SWOW];
    private const WITH_CHANNELS = [...self::HOOKED, Setup::AMP, Setup::USERLAND];
    private const WITH_TASKS = [...self::WITH_CHANNELS, Setup::REVOLT];

    /** @param positive-int $scale Multiplies the number of tasks, items or busy connections. */
    public function __construct(
        private readonly Sampler $sampler,
        private readonly int $scale,
    ) {}

    /** @return array<string, Row> */
    public function all(): array
    {
        return [
            ...$this->core(),
            ...$this->servers(),
            ...$this->clients(),
            'deadline' => $this->deadline(),
            ...$this->pools(),
            ...$this->growth(),
            ...$this->isolation(),
            ...$this->others(),
            ...$this->pages(),
            ...$this->site(),
            ...self::queues(),
        ];
    }

    /** @return array<string, Row> */
    private function core(): array
    {
        [$scale, $floor] = [$this->scale, [Setup::FLOOR]];
        $unit = [Setup::FLOOR => $this->worker(Setup::plainPhp(), [Core::class, 'bareFiber'], roundTrips: 1_000_000)];
        $run = fn(array $contenders, string $method, int ...$arguments): array => [
            ...$unit,
            ...$this->workers($contenders, [Core::class, $method], ...$arguments),
        ];
        $targets = static fn(float $units, float $lead): array => [
            new Target($units, $floor),
            new Target(1 / $lead, Setup::PEERS),
        ];
        return [
            'yield' => new Row(
                $run(self::WITH_TASKS, 'yields', tasks: 100 * $scale, each: 5000),
                $targets(units: 0.7, lead: 2.5),
                ['cpu' => 'Yield'],
            ),
            'spawn' => new Row(
                $run(self::WITH_TASKS, 'spawns', tasks: 200_000 * $scale),
                $targets(units: 3, lead: 1.3),
                ['cpu' => 'Spawn and finish'],
            ),
            'waves' => new Row(
                $run(self::WITH_TASKS, 'waves', tasks: 100 * $scale, waves: 500),
                $targets(units: 4.5, lead: 4),
                ['cpu' => 'Task that yields once, in waves'],
            ),
            'channel' => new Row(
                $run(self::WITH_CHANNELS, 'roundTrips', roundTrips: 200_000 * $scale),
                $targets(units: 2, lead: 1.5),
                ['cpu' => 'Channel round trip'],
            ),
            'buffered' => new Row(
                $run(self::WITH_CHANNELS, 'bufferedItems', items: 1_000_000 * $scale, capacity: 128),
                $targets(units: 0.7, lead: 1.5),
                ['cpu' => 'Buffered channel item'],
            ),
            'timers' => new Row(
                $run(
                    [...self::WITH_TASKS, Setup::AMP_UV, Setup::REVOLT_UV],
                    'timers',
                    tasks: 10_000 * $scale,
                    each: 20,
                ),
                [...$targets(units: 14, lead: 2), new Target(0, metric: 'early')],
                ['cpu' => 'Timer'],
            ),
            'parked' => new Row(
                $this->workers(self::WITH_TASKS, [Core::class, 'parked'], tasks: 10_000 * $scale),
                [
                    new Target(9, metric: 'resident'),
                    new Target(1, Setup::PEERS, metric: 'resident'),
                    new Target(4.5, metric: 'heap'),
                    new Target(1, Setup::PEERS, metric: 'heap'),
                    new Target(0.2, [Setup::OURS], metric: 'kept', baselineIn: ['metric' => 'resident']),
                ],
                ['resident' => 'Parked task, resident', 'heap' => 'Parked task, PHP heap'],
            ),
        ];
    }

    /** @return array<string, Row> */
    private function servers(): array
    {
        $userland = [Setup::USERLAND];
        $idle = self::IDLE_CONNECTIONS;
        return [
            'echo' => $this->serverRow('Echo', 'echo', 0, new Target(1, $userland)),
            'echo-idle' => $this->serverRow('Echo beside idle connections', 'echo', $idle, new Target(
                1.1,
                $userland,
                baselineIn: ['row' => 'echo'],
            )),
            'http' => $this->serverRow('HTTP', 'http', 0),
            'http-idle' => $this->serverRow('HTTP beside idle connections', 'http', $idle),
        ];
    }

    /** @param 'echo'|'http' $protocol */
    private function serverRow(string $heading, string $protocol, int $idle, Target ...$targets): Row
    {
        $serve = fn(?Setup $setup): Closure => fn(): array => $this->sampler->server(
            $setup,
            $protocol,
            100 * $this->scale,
            $idle,
        );
        foreach ([Setup::OURS, Setup::OURS_BLOCKING] as $ours) {
            array_push($targets, new Target(1, Setup::PEERS, $ours), new Target(1.1, [Setup::FLOOR], $ours));
        }
        $entries = array_map($serve, [
            Setup::FLOOR => null,
            ...self::present([
                Setup::OURS,
                Setup::OURS_BLOCKING,
                Setup::BASELINE,
                Setup::BASELINE_BLOCKING,
                ...Setup::PEERS,
            ]),
        ]);
        return new Row($entries, $targets, ['cpu' => $heading]);
    }

    /** @return array<string, Row> */
    private function clients(): array
    {
        $ahead = new Target(1, Setup::PEERS);
        $curl = fn(Setup $setup): Closure => fn(): array => $this->sampler->worker(
            $setup,
            [Clients::class, 'curl'],
            [
                'url' => str_replace('tcp:', 'http:', $this->sampler->slowServer()['tcp']),
                'tasks' => 500 * $this->scale,
            ],
        );
        $overlap = fn(string $family): Closure => fn(): array => $this->sampler->worker(
            Setup::extensionOnly(),
            [Overlap::class, 'compare'],
            ['family' => $family, 'server' => $this->sampler->slowServer(), 'calls' => 8 * $this->scale],
        );
        $families = [...Overlap::FAMILIES, ...Brokers::families()];
        $likeOne = static fn(string $family): Target => new Target(1.1, [$family], $family, 'wall', [
            'metric' => 'one',
        ]);
        return [
            'curl' => new Row(
                array_map($curl, self::present(self::HOOKED)),
                [$ahead, new Target(1.4 * SlowServer::DELAY * 1000, metric: 'wall')],
                ['cpu' => 'curl_exec', 'wall' => 'All the curl_exec calls'],
            ),
            'redis' => new Row(
                $this->workers(self::HOOKED, [Clients::class, 'redis'], tasks: 100 * $this->scale, each: 400),
                [$ahead],
                ['cpu' => 'Redis GET'],
            ),
            'pdo' => new Row(
                $this->workers(
                    self::HOOKED,
                    [Clients::class, 'pooledQueries'],
                    tasks: 50 * $this->scale,
                    each: 400,
                    connections: 10,
                ),
                [$ahead],
                ['cpu' => 'PDO query through a pool'],
            ),
            'overlap' => new Row(
                array_combine($families, array_map($overlap, $families)),
                array_map($likeOne, $families),
            ),
        ];
    }

    private function deadline(): Row
    {
        [$entries, $targets] = [[], []];
        foreach (Deadline::FAMILIES as $family) {
            $entries[$family] = fn(): array => $this->sampler->worker(
                Setup::extensionOnly(),
                [Deadline::class, 'overrun'],
                ['family' => $family],
            );
            $targets[] = new Target(50, entry: $family, metric: 'task ends');
            $targets[] = new Target(50, entry: $family, metric: 'query ends');
        }
        return new Row($entries, $targets);
    }

    /** @return array<string, Row> */
    private function pools(): array
    {
        $run = fn(string $method, array $arguments): Closure => fn(): array => $this->sampler->worker(
            Setup::extensionOnly(),
            [Behind::class, $method],
            $arguments,
        );
        $reads = static function (float $limit, string $metric, int $tasks, int $each) use ($run): Row {
            [$entries, $targets] = [[], []];
            foreach (Behind::CLIENTS as $client) {
                $size = ['client' => $client, 'tasks' => $tasks, 'each' => $each];
                $entries[$client] = $run('quickReads', [...$size, 'pooled' => true]);
                $entries["{$client}, no pool"] = $run('quickReads', [...$size, 'pooled' => false]);
                $targets[] = new Target($limit, ["{$client}, no pool"], $client, $metric);
            }
            return new Row($entries, $targets);
        };
        $slow = static fn(string $client): Closure => $run('slowQueries', ['client' => $client]);
        $likeOne = static fn(string $client): Target => new Target(1.25, [$client], $client, 'wall', [
            'metric' => 'one',
        ]);
        return [
            'pool-slow' => new Row(
                array_combine(Behind::CLIENTS, array_map($slow, Behind::CLIENTS)),
                array_map($likeOne, Behind::CLIENTS),
            ),
            'pool-quick' => $reads(1.0, 'wall', tasks: 8, each: 25 * $this->scale),
            'pool-cpu' => $reads(1.1, 'cpu', tasks: 1, each: 4000 * $this->scale),
        ];
    }

    /** @return array<string, Row> These are about size already, so the scale leaves them alone. */
    private function growth(): array
    {
        $ours = Setup::extensionOnly();
        $doubling = fn(Setup $setup, array $workload): Row => new Row([
            '10,000 tasks' => $this->worker($setup, $workload, tasks: 10_000),
            '100,000 tasks' => $this->worker($setup, $workload, tasks: 100_000),
        ], [new Target(2, ['10,000 tasks'], '100,000 tasks')]);
        $waits = [Scale::class, 'channelWaits'];
        return [
            'growth-spawn' => $doubling(Setup::of(Setup::OURS), [Core::class, 'spawns']),
            'growth-sleep' => $doubling($ours, [Scale::class, 'sleeps']),
            'growth-cancel' => $doubling($ours, [Scale::class, 'cancels']),
            'growth-channel' => $doubling($ours, $waits),
            'capacity' => new Row(['25,000 tasks' => $this->worker($ours, $waits, tasks: 25_000)], [new Target(
                128,
                entry: '25,000 tasks',
                metric: 'peak-heap',
            )]),
            'million' => new Row(['1,000,000 tasks' => $this->worker(
                Setup::of(Setup::OURS),
                [Core::class, 'parked'],
                tasks: 1_000_000,
            )], [new Target(9, entry: '1,000,000 tasks', metric: 'resident')]),
        ];
    }

    /** @return array<string, Row> */
    private function isolation(): array
    {
        $run = fn(string $method, int ...$arguments): Closure => $this->worker(
            Setup::extensionOnly(),
            [Isolated::class, $method],
            ...$arguments,
        );
        return [
            'isolation-switch' => new Row([
                'properties' => $run('switches', properties: 200, globals: 0, each: 5000),
                'globals' => $run('switches', properties: 0, globals: 200, each: 5000),
            ], [
                new Target(2, entry: 'properties', metric: 'nanoseconds'),
                new Target(2, entry: 'globals', metric: 'nanoseconds'),
            ]),
            'isolation-memory' => new Row([
                'no variable' => $run('parked', properties: 0, tasks: 100_000),
                '200 variables' => $run('parked', properties: 200, tasks: 100_000),
            ], [new Target(1.1, ['no variable'], '200 variables', 'resident')]),
        ];
    }

    /** @return array<string, Row> */
    private function others(): array
    {
        [$ours, $megabytes] = [Setup::extensionOnly(), 1024 * $this->scale];
        $map = fn(int $items): Closure => $this->worker(
            $ours,
            [Scale::class, 'map'],
            items: $items * $this->scale,
            limit: 100,
        );
        $unused = fn(int $requests, int $roundTrips): Row => new Row([
            'php-fpm' => fn(): array => Fpm::compare($this->sampler->folder, $requests, $roundTrips),
        ], [new Target(1.02, ['php-fpm'], 'php-fpm', baselineIn: ['metric' => 'plain'])]);
        $rows = [
            'map' => new Row(['a tenth of the items' => $map(100_000), Setup::OURS => $map(1_000_000)], [new Target(
                1.02,
                ['a tenth of the items'],
                metric: 'peak-resident',
            )]),
            'frames' => new Row([
                'PHP functions' => $this->worker(
                    $ours,
                    [Scale::class, 'deepParks'],
                    depth: 200,
                    callbacks: 0,
                    parks: 200_000,
                ),
                'array_map' => $this->worker(
                    $ours,
                    [Scale::class, 'deepParks'],
                    depth: 200,
                    callbacks: 1,
                    parks: 200_000,
                ),
            ], [
                // A park walks the stack twice, at 5 ns a frame: for an obstacle, and for state to save.
                new Target(10, entry: 'PHP functions', metric: 'nanoseconds'),
                new Target(10, entry: 'array_map', metric: 'nanoseconds'),
            ]),
            'pipe' => new Row([
                Setup::OURS => $this->worker($ours, [Copy::class, 'pipe'], megabytes: $megabytes),
                'fread and fwrite' => $this->worker(Setup::plainPhp(), [Copy::class, 'loop'], megabytes: $megabytes),
            ], [new Target(0.5, ['fread and fwrite'])]),
        ];
        return (
            getenv('BENCH_FPM')
                ? [...$rows, 'unused-io' => $unused(1, 5000), 'unused-request' => $unused(100, 0)]
                : $rows
        );
    }

    /** @return array<string, Row> Two for each framework that is installed. */
    private function pages(): array
    {
        $rows = [];
        foreach (getenv('BENCH_FPM') ? Pages::present($this->sampler->folder) : [] as $name => $page) {
            $rows["page-{$name}"] = new Row(['php-fpm' => $page->overlap(...)], [
                new Target(1.25, ['php-fpm'], 'php-fpm', 'wall', ['metric' => 'slowest part']),
            ]);
            $rows["unused-{$name}"] = new Row(['php-fpm' => $page->unused(...)], [
                new Target(1.01, ['php-fpm'], 'php-fpm', 'package', ['metric' => 'cpu']),
                new Target(1.0, ['php-fpm'], 'php-fpm', 'cpu', ['metric' => 'plain']),
            ]);
        }
        return $rows;
    }

    /** @return array<string, Row> None unless Laravel is installed. */
    private function site(): array
    {
        $site = getenv('BENCH_FPM') ? LaravelSite::ifPresent($this->sampler->folder) : null;
        return (
            $site === null
                ? []
                : ['site-laravel' => new Row(
                    $site->entries(),
                    [
                        new Target(1, LaravelSite::RIVALS, metric: 'latency'),
                        new Target(1, LaravelSite::RIVALS, metric: 'request-cpu'),
                    ],
                    listed: [
                        'latency' => 'Latency, ms',
                        'request-cpu' => 'CPU for each request, ms',
                        'rate' => 'Requests per second, ' . LaravelSite::WORKERS . ' workers',
                    ],
                )]
        );
    }

    /** @return array<string, Row> Two for each framework that is installed. */
    private static function queues(): array
    {
        $rows = [];
        foreach (Queues::present() as $name => $queue) {
            $slots = ['stock' => null, '16 slots' => 16, '160 slots' => 160];
            $rows["queue-{$name}"] = new Row(
                array_map(static fn(?int $count) => static fn() => $queue->rate($count), $slots),
                [
                    new Target(1 / 13, ['stock'], '16 slots', 'wall'),
                    new Target(1.5, ['stock'], '16 slots', 'peak-resident'),
                    new Target(1 / 80, ['stock'], '160 slots', 'wall'),
                ],
            );
            $rows["queue-growth-{$name}"] = new Row(['16 slots' => $queue->growth(...)], [
                new Target(1.05, ['16 slots'], '16 slots', 'after all', ['metric' => 'after a tenth']),
            ]);
        }
        return $rows;
    }

    /**
     * @param array{class-string, string} $workload
     * @return Closure(): array<string, float>
     */
    private function worker(Setup $setup, array $workload, int ...$arguments): Closure
    {
        return fn(): array => $this->sampler->worker($setup, $workload, $arguments);
    }

    /**
     * @param list<string> $contenders
     * @param array{class-string, string} $workload
     * @return array<string, Closure(): array<string, float>>
     */
    private function workers(array $contenders, array $workload, int ...$arguments): array
    {
        return array_map(fn(Setup $setup): Closure => $this->worker(
            $setup,
            $workload,
            ...$arguments,
        ), self::present($contenders));
    }

    /**
     * @param list<string> $contenders
     * @return array<string, Setup>
     */
    private static function present(array $contenders): array
    {
        $setups = array_combine($contenders, array_map(Setup::of(...), $contenders));
        return array_filter($setups, static fn(Setup $setup): bool => $setup->isPresent());
    }
}
