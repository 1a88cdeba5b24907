<?php

declare(strict_types=1);

namespace Bench\Workload;

use App\PageController;
use Illuminate\Http\Client\Pool;
use Illuminate\Support\Facades\Concurrency;
use Illuminate\Support\Facades\Http;
use PageRequest;

/** The page's controller, where its parts overlap as far as Laravel alone can make them. */
final class LaravelOnly
{
    /** These take less time than a process takes to start. */
    private const QUICK_PARTS = ['cache', 'redis'];

    public function __invoke(PageRequest $page): string
    {
        $query = $_GET;
        $unchecked = ['check' => false] + $query;
        $parts = self::run(['mode' => 'idle'] + $unchecked)['parts'];
        $reports = $query['mode'] === 'processes' ? self::inProcesses($parts, $unchecked) : [self::inOnePool($page)];
        foreach (array_diff($parts, ...array_column($reports, 'done')) as $part) {
            $reports[] = self::run(['mode' => 'part', 'part' => $part] + $unchecked);
        }
        if ($query['check']) {
            $reports[] = self::run(['mode' => 'idle'] + $query);
        }
        return json_encode([
            'parts' => $parts,
            'done' => array_merge(...array_column($reports, 'done')),
            'wrong' => array_merge(...array_column($reports, 'wrong')),
        ], JSON_THROW_ON_ERROR);
    }

    /**
     * @param array<string, scalar> $query
     * @return array<string, mixed> The report of the page's own controller.
     */
    public static function run(array $query): array
    {
        $_GET = $query;
        return json_decode((new PageController())(new PageRequest()), true, flags: JSON_THROW_ON_ERROR);
    }

    /**
     * @param list<string> $parts
     * @param array<string, scalar> $query
     * @return list<array<string, mixed>>
     */
    private static function inProcesses(array $parts, array $query): array
    {
        if (isset($query['settings'])) {
            $_ENV['PHP_INI_SCAN_DIR'] = getenv('PHP_INI_SCAN_DIR') . ":{$query['settings']}";
        }
        $jobs = [];
        foreach (array_diff($parts, self::QUICK_PARTS) as $part) {
            $jobs[] = static fn(): array => LaravelOnly::run(['mode' => 'part', 'part' => $part] + $query);
        }
        return Concurrency::driver('process')->run($jobs, timeout: 600);
    }

    /** @return array{done: list<string>, wrong: list<string>} For the parts that are HTTP calls. */
    private static function inOnePool(PageRequest $page): array
    {
        $texts = ["h{$page->token}", "p{$page->token}", "q{$page->token}"];
        $responses = Http::pool(static fn(Pool $pool): array => array_map(
            static fn(string $text): object => $pool->get($page->url($text)),
            $texts,
        ));
        ksort($responses);
        $bodies = array_map(static fn(object $response): string => $response->body(), $responses);
        return [
            'done' => ['reviews', 'prices'],
            'wrong' => $bodies === $texts ? [] : ['the pool gave ' . json_encode($bodies)],
        ];
    }
}
