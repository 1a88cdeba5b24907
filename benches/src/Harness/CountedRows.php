<?php

declare(strict_types=1);

namespace Bench\Harness;

use Bench\Workload\Clients;
use Bench\Workload\Copy;
use Bench\Workload\Core;
use Bench\Workload\Overlap;
use Bench\Workload\Scale;
use Bench\Workload\SlowServer;
use Closure;

/** Our own entries of Rows, at sizes that suit callgrind. */
final class CountedRows
{
    public function __construct(
        private readonly Counter $counter,
        private readonly Sampler $sampler,
    ) {}

    /** @return array<string, array<string, Closure(): Counts>> By row and entry. */
    public function all(): array
    {
        [$ours, $bare] = [Setup::of(Setup::OURS), Setup::extensionOnly()];
        $rows = [
            'yield' => $this->worker($ours, [Core::class, 'yields'], 50_000, tasks: 100, each: 500),
            'spawn' => $this->worker($ours, [Core::class, 'spawns'], 20_000, tasks: 20_000),
            'waves' => $this->worker($ours, [Core::class, 'waves'], 10_000, tasks: 100, waves: 100),
            'channel' => $this->worker($ours, [Core::class, 'roundTrips'], 20_000, roundTrips: 20_000),
            'buffered' => $this->worker($ours, [Core::class, 'bufferedItems'], 50_000, items: 50_000, capacity: 128),
            'timers' => $this->worker($ours, [Core::class, 'timers'], 20_000, tasks: 1000, each: 20),
            'parked' => $this->worker($ours, [Core::class, 'parked'], 1000, tasks: 1000),
            'echo' => $this->servers(null, idle: 0),
            'echo-idle' => $this->servers(null, idle: 500),
            'http' => $this->servers(SlowServer::RESPONSE, idle: 0),
            'http-idle' => $this->servers(SlowServer::RESPONSE, idle: 500),
            'curl' => [Setup::OURS => $this->curl(...)],
            'redis' => $this->worker($ours, [Clients::class, 'redis'], 5000, tasks: 50, each: 100),
            'pdo' => $this->worker(
                $ours,
                [Clients::class, 'pooledQueries'],
                2500,
                tasks: 50,
                each: 50,
                connections: 10,
            ),
            'overlap' => array_combine(Overlap::FAMILIES, array_map($this->overlap(...), Overlap::FAMILIES)),
            'growth-sleep' => $this->worker($bare, [Scale::class, 'sleeps'], 2000, tasks: 2000),
            'growth-cancel' => $this->worker($bare, [Scale::class, 'cancels'], 2000, tasks: 2000),
            'growth-channel' => $this->worker($bare, [Scale::class, 'channelWaits'], 2000, tasks: 2000),
            'map' => $this->worker($bare, [Scale::class, 'map'], 10_000, items: 10_000, limit: 100),
            'pipe' => $this->worker($bare, [Copy::class, 'pipe'], 256, megabytes: 256),
        ];
        $unused = [
            'unused-io' => [Setup::OURS => fn(): Counts => $this->counter->fpm(requests: 1, roundTrips: 5000)],
            'unused-request' => [Setup::OURS => fn(): Counts => $this->counter->fpm(requests: 100, roundTrips: 0)],
        ];
        return getenv('BENCH_FPM') ? [...$rows, ...$unused] : $rows;
    }

    /**
     * @param array{class-string, string} $workload
     * @return array<string, Closure(): Counts>
     */
    private function worker(Setup $setup, array $workload, int $operations, int ...$arguments): array
    {
        return [Setup::OURS => fn(): Counts => $this->counter->worker($setup, $workload, $arguments, $operations)];
    }

    /** @return array<string, Closure(): Counts> */
    private function servers(?string $reply, int $idle): array
    {
        $serve = fn(string $contender): Closure => fn(): Counts => $this->counter->server(
            Setup::of($contender),
            $reply,
            connections: 50,
            each: 100,
            idle: $idle,
        );
        return [Setup::OURS => $serve(Setup::OURS), 'blocking' => $serve(Setup::OURS_BLOCKING)];
    }

    private function curl(): Counts
    {
        $arguments = ['url' => str_replace('tcp:', 'http:', $this->sampler->slowServer()['tcp']), 'tasks' => 100];
        return $this->counter->worker(
            Setup::of(Setup::OURS),
            [Clients::class, 'curl'],
            $arguments,
            $arguments['tasks'],
        );
    }

    /** @return Closure(): Counts */
    private function overlap(string $family): Closure
    {
        return function () use ($family): Counts {
            $arguments = ['family' => $family, 'server' => $this->sampler->slowServer(), 'calls' => 32];
            return $this->counter->worker(
                Setup::extensionOnly(),
                [Overlap::class, 'compare'],
                $arguments,
                $arguments['calls'],
            );
        };
    }
}
