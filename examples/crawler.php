<?php

// Crawls one site, a few pages at a time, following the links that start with "/".
//
//     php examples/crawler.php http://127.0.0.1:8080 4      the site, and how many requests at once
//
// Ctrl-C or SIGTERM finishes the pages in hand and starts no more. A second one ends it at once.

declare(strict_types=1);

use Scheduler\Scope;
use Scheduler\Semaphore;
use Scheduler\TimeoutException;

const MAX_PAGES = 1000;

const MAX_PAGE_BYTES = 1_000_000;

const PAGE_SECONDS = 30.0;

// SIGINT and SIGTERM, whose constants need pcntl.
const STOP_SIGNALS = [2, 15];

final class Crawler
{
    public bool $stopping = false;

    /** @var array<string, bool> Whether each known path has been requested. */
    public array $pages = [];

    public function __construct(
        private readonly Scheduler $scheduler,
        private readonly Semaphore $slots,
        private readonly string $site,
    ) {}

    public function enqueue(Scope $scope, string $path): void
    {
        if (array_key_exists($path, $this->pages) || count($this->pages) === MAX_PAGES) {
            return;
        }

        $this->pages[$path] = false;
        $scope->spawn(fn() => $this->slots->with(fn() => $this->visit($scope, $path)), name: $path);
    }

    private function visit(Scope $scope, string $path): void
    {
        if ($this->stopping) {
            return;
        }

        $this->pages[$path] = true;
        try {
            $html = $this->scheduler->timeout(PAGE_SECONDS, fn(): string|false => $this->fetch($path));
        } catch (TimeoutException) {
            $html = false;
        }

        if ($html === false) {
            echo "{$path} failed\n";

            return;
        }

        $links = [];
        $count = (int) preg_match_all('~href="(/(?!/)[^"#\s]*)~', $html, $links);
        echo "{$path} has {$count} links\n";
        foreach ($links[1] ?? [] as $link) {
            $this->enqueue($scope, html_entity_decode($link));
        }
    }

    private function fetch(string $path): string|false
    {
        // A redirect could lead off the site.
        $context = stream_context_create(['http' => ['follow_location' => 0]]);

        return @file_get_contents($this->site . $path, context: $context, length: MAX_PAGE_BYTES);
    }
}

$site = rtrim($argv[1] ?? '', '/');
$concurrency = (int) ($argv[2] ?? 4);
if (preg_match('~^https?://[^/]+$~', $site) !== 1 || $concurrency < 1) {
    fwrite(STDERR, "Usage: crawler.php http://HOST[:PORT] [CONCURRENCY]\n");
    exit(2);
}

$scheduler = new Scheduler();
$crawler = new Crawler($scheduler, new Semaphore($concurrency), $site);
$watcher = $scheduler->spawn(static function () use ($scheduler, $crawler): void {
    $scheduler->waitSignal(...STOP_SIGNALS);
    $crawler->stopping = true;
    echo "Finishing the pages in hand\n";
});

// The scope ends when every page, and every page that those lead to, is done.
$scheduler->scope(static fn(Scope $scope) => $crawler->enqueue($scope, '/'));
$watcher->cancel();
$scheduler->run();
printf("Requested %d of %d known pages\n", count(array_filter($crawler->pages)), count($crawler->pages));
