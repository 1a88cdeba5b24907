<?php

declare(strict_types=1);

namespace Bench\Harness;

use Bench\Workload\Meter;
use Bench\Workload\Visitor;
use Closure;
use LoopbackServer;
use Page;
use SmtpServer;

/** Measures whole requests for the Laravel page, with the extension and in the ways that Laravel has without it. */
final class LaravelSite
{
    public const WORKERS = 4;
    public const RIVALS = [self::SERIAL, self::HTTP_POOL, self::PROCESSES, self::CACHED_PROCESSES];

    private const SERIAL = 'Serial';
    private const HTTP_POOL = 'Http::pool';
    private const PROCESSES = 'Concurrency, processes';
    private const CACHED_PROCESSES = 'Concurrency, processes with a file cache';

    /** Each visitor has tokens of its own, so that none finds another's entry in the cache. */
    private const TOKENS = 10_000;

    private int $visitors = 0;

    private function __construct(
        private readonly Page $page,
        private readonly string $folder,
    ) {}

    public static function ifPresent(string $folder): ?self
    {
        $page = require dirname(__DIR__, 3) . '/tests/laravel/page.php';
        return $page->obstacle() === null ? new self($page, $folder) : null;
    }

    /** @return array<string, Closure(): array<string, float>> */
    public function entries(): array
    {
        $plain = fn(string $mode, array $query = []): array => $this->sample(Setup::plainPhp(), [
            'mode' => $mode,
            'package' => false,
            ...$query,
        ]);
        return [
            self::SERIAL => static fn(): array => $plain('serial'),
            self::HTTP_POOL => static fn(): array => $plain('http-pool'),
            self::PROCESSES => static fn(): array => $plain('processes'),
            self::CACHED_PROCESSES => fn(): array => $plain('processes', ['settings' => $this->fileCacheSettings()]),
            Setup::OURS => fn(): array => $this->sample(Setup::extensionOnly(), ['mode' => 'tasks', 'package' => true]),
        ];
    }

    /**
     * @param array<string, scalar> $query
     * @return array<string, float> The latency of a lone visitor. The rest is with a visitor for each worker.
     */
    private function sample(Setup $setup, array $query): array
    {
        $this->page->setUp();
        // Under php-fpm, Laravel would start whichever PHP it finds.
        putenv('PHP_BINARY=' . PHP_BINARY);
        [$http, $smtp] = [new LoopbackServer(), new SmtpServer(acceptDelay: Pages::DELAY)];
        $query += ['check' => false, 'delay' => Pages::DELAY, 'http' => $http->port(), 'smtp' => $smtp->port];
        $fpm = new Fpm($setup, $this->folder, workers: self::WORKERS);

        $this->visit($fpm, ['check' => true] + $query, visitors: 1, requests: 1, seconds: 0);
        [$alone] = $this->visit($fpm, $query, visitors: 1, requests: 3, seconds: 2);
        $before = $fpm->cpuWithChildren();
        $crowd = $this->visit($fpm, $query, visitors: self::WORKERS, requests: 2, seconds: 4);
        $requests = count(array_merge(...$crowd));
        Meter::expect(1 + count($alone) + $requests, count($smtp->takeMessages()), 'mails arrived');
        return [
            'latency' => Figures::median($alone),
            'request-cpu' => (($fpm->cpuWithChildren() - $before) / $requests) / 1000,
            'rate' => array_sum(array_map(static fn(array $it): float => (1000 * count($it)) / array_sum($it), $crowd)),
        ];
    }

    /**
     * @param array<string, scalar> $query
     * @return list<non-empty-list<float>> Each visitor's times.
     */
    private function visit(Fpm $fpm, array $query, int $visitors, int $requests, int $seconds): array
    {
        for ($processes = []; count($processes) < $visitors;) {
            $processes[] = new Process(Setup::plainPhp()->command([Visitor::class, 'visit'], [
                'address' => $fpm->address,
                'script' => dirname(__DIR__, 2) . '/programs/laravel_page.php',
                'query' => ['token' => ++$this->visitors * self::TOKENS] + $query,
                'requests' => $requests,
                'seconds' => $seconds,
            ]));
        }
        return array_map(static fn(Process $visitor): array => $visitor->report()['times'], $processes);
    }

    /** A folder of settings with which child processes do not compile Laravel anew, as they do by default. */
    private function fileCacheSettings(): string
    {
        $folder = "{$this->folder}/file-cache";
        is_dir($folder) || mkdir($folder);
        $settings = "opcache.enable_cli=1\nopcache.file_cache={$folder}\nopcache.file_cache_only=1\n";
        file_put_contents("{$folder}/opcache.ini", "{$settings}opcache.file_update_protection=0\n");
        return $folder;
    }
}
