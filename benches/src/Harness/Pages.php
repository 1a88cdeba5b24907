<?php

declare(strict_types=1);

namespace Bench\Harness;

use LoopbackServer;
use Page;
use RuntimeException;
use SmtpServer;

/** Measures the page that a framework's tests define, under php-fpm. */
final class Pages
{
    /** Milliseconds that each query, HTTP call and mail takes on its server. */
    public const DELAY = 100;
    private const BATCHES = 40;
    private const BATCH = 10;

    private ?string $script = null;

    /** @var array<string, scalar> */
    private array $query = ['token' => 0, 'check' => false, 'delay' => self::DELAY, 'http' => 0, 'smtp' => 0];

    private function __construct(
        private readonly Page $page,
        private readonly string $folder,
    ) {}

    /** @return array<string, self> */
    public static function present(string $folder): array
    {
        $pages = [];
        foreach (glob(dirname(__DIR__, 3) . '/tests/*/page.php') as $file) {
            $page = require $file;
            if ($page->obstacle() === null) {
                $pages[basename(dirname($file))] = new self($page, $folder);
            }
        }
        return $pages;
    }

    /** @return array<string, float> Milliseconds beyond those of a request that only starts the framework. */
    public function overlap(): array
    {
        $this->script ??= $this->page->setUp();
        [$http, $smtp] = [new LoopbackServer(), new SmtpServer(acceptDelay: self::DELAY)];
        $this->query = ['http' => $http->port(), 'smtp' => $smtp->port] + $this->query;
        $fpm = new Fpm(Setup::extensionOnly(), $this->folder);
        $parts = $this->request($fpm, ['mode' => 'tasks', 'package' => true])['parts'];
        $time = function (string $mode, bool $package, int $samples, string $part = '') use ($fpm): float {
            for ($times = []; count($times) < $samples; $times[] = (hrtime(true) - $start) / 1e6) {
                $start = hrtime(true);
                $this->request($fpm, compact('mode', 'package', 'part'));
            }
            return Figures::median($times);
        };
        $startUp = $time('idle', true, 15);
        return [
            'start-up' => $startUp,
            'wall' => $time('tasks', true, 9) - $startUp,
            'without the package' => $time('tasks', false, 3) - $startUp,
            'serial' => $time('serial', false, 1) - $startUp,
            'slowest part' =>
                max(array_map(static fn(string $part): float => $time('part', false, 3, $part), $parts)) - $startUp,
        ];
    }

    /** @return array<string, float> CPU microseconds of a request that spawns nothing. The sides take turns. */
    public function unused(): array
    {
        $this->script ??= $this->page->setUp();
        $sides = [
            'package' => new Fpm(Setup::extensionOnly(), $this->folder),
            'cpu' => new Fpm(Setup::extensionOnly(), $this->folder),
            'plain' => new Fpm(Setup::plainPhp(), $this->folder),
        ];
        $batches = [];
        for ($i = 0; $i < self::BATCHES; $i++) {
            foreach ($sides as $metric => $fpm) {
                $query = ['mode' => 'idle', 'package' => $metric === 'package'];
                $worker = $this->request($fpm, $query)['pid'];
                $before = Fpm::settledCpu($worker);
                for ($request = 0; $request < self::BATCH; $request++) {
                    $this->request($fpm, $query);
                }
                $batches[$metric][] = (Fpm::settledCpu($worker) - $before) / self::BATCH;
            }
        }
        return array_map(Figures::median(...), $batches);
    }

    /**
     * @param array<string, scalar> $query
     * @return array<string, mixed>
     */
    private function request(Fpm $fpm, array $query): array
    {
        $this->query['token']++;
        $body = $fpm->get($this->script, $query + $this->query);
        $report = json_decode($body, true);
        return ($report['wrong'] ?? null) === [] ? $report : throw new RuntimeException("the page gave {$body}");
    }
}
