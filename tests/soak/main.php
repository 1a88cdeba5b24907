<?php

// Behind scripts/soak: main.php REQUESTS

declare(strict_types=1);

require __DIR__ . '/../support/core.php';
require __DIR__ . '/../support/Fpm.php';
require __DIR__ . '/../support/LoopbackServer.php';
require __DIR__ . '/clients.php';

const WORKERS = 2;

const ROUNDS = 10;

/** Caches and persistent connections have filled up by the end of this round. */
const WARM_ROUND = 3;

/** How far a figure may be above its warm value. Persistent connections come and go. */
const SLACK = ['KB' => 2048, 'mappings' => 24, 'descriptors' => 8, 'threads' => 2];

const ENDINGS = [
    'calm',
    'calm',
    'calm',
    'calm',
    'timeout',
    'timeout',
    'timeout',
    'timeout',
    'cancel',
    'tasks left',
    'exit',
    'uncaught exception',
    'fatal error',
    'memory_limit',
    'client abort',
    // In a shutdown function.
    'late exit',
    'late fatal error',
    'late memory_limit',
];

/** The planned endings, the extension's reports of what they interrupted, and pgsql's own notice about a dead link. */
const EXPECTED_LOG = '/^(fiber_scheduler: (?!internal error)|PHP Fatal error: +(Uncaught DomainException|Cannot redeclare|Allowed memory)|.*Shutdown: Cannot set connection to blocking)/';

/** @return array<string, int> The sums of the requests' counts. */
function sendRequests(Fpm $fpm, int $port, int $first, int $last): array
{
    $totals = $inFlight = [];
    for ($number = $first; $number <= $last || $inFlight !== []; $number++) {
        if ($number <= $last) {
            $ending = ENDINGS[crc32((string) $number) % count(ENDINGS)];
            $request = $fpm->send(__DIR__ . '/request.php', [
                'number' => $number,
                'ending' => $ending,
                'port' => $port,
            ]);
            $totals = addCounts($totals, ['fatal endings' => preg_match('/fatal|memory|uncaught/', $ending)]);
            $ending === 'client abort' ? $request->abort() : ($inFlight[] = $request);
        }
        if ($inFlight !== [] && (count($inFlight) > (2 * WORKERS) || $number > $last)) {
            $totals = addCounts($totals, countsOf(array_shift($inFlight)));
        }
    }

    return $totals;
}

function countsOf(FastCgiRequest $request): array
{
    try {
        return (
            str_contains($request->body(), CAPTURED)
                ? ['captured text sent' => 1]
                : json_decode($request->body(), true, flags: JSON_THROW_ON_ERROR)
        );
    } catch (RuntimeException|JsonException) {
        return ['broken responses' => 1];
    }
}

function addCounts(array $totals, array $counts): array
{
    foreach ($counts as $name => $count) {
        $totals[$name] = ($totals[$name] ?? 0) + $count;
    }

    return $totals;
}

/** @return array<string, int> The largest figures among the workers, each taken at the start of a request. */
function measureWorkers(Fpm $fpm): array
{
    $probe = $fpm->script(<<<'PHP'
        preg_match('/RssAnon:\s*(\d+)/', file_get_contents('/proc/self/status'), $resident);
        echo json_encode([getmypid() => [
            'KB' => (int) $resident[1],
            'mappings' => count(file('/proc/self/maps')),
            'descriptors' => count(scandir('/proc/self/fd')) - 2,
            'threads' => count(scandir('/proc/self/task')) - 2,
        ]]);
        usleep(10_000);
        PHP);
    for ($workers = []; count($workers) < WORKERS;) {
        foreach ([$fpm->send($probe), $fpm->send($probe)] as $request) {
            $workers += json_decode($request->body(), true, flags: JSON_THROW_ON_ERROR);
        }
    }
    $names = array_keys(SLACK);

    return array_combine($names, array_map(static fn(string $name): int => max(array_column($workers, $name)), $names));
}

/** @return array<string, list<string>> What speaks against each requirement. */
function findings(Fpm $fpm, array $totals, string $log, array $warm, array $final): array
{
    $entries = array_map(trim(...), preg_split('/^\[[^]]+] /m', $log, flags: PREG_SPLIT_NO_EMPTY));
    $unexpected = preg_grep(EXPECTED_LOG, $entries, PREG_GREP_INVERT);
    $findings = [
        'no worker ended' => $fpm->workerDeaths(),
        'every response was whole' => isset($totals['broken responses'])
            ? ["{$totals['broken responses']} were not"]
            : [],
        'no wrong token' => preg_grep('/^wrong token/', $unexpected),
        'no captured text was sent' => isset($totals['captured text sent'])
            ? ["{$totals['captured text sent']} times"]
            : [],
        'no lock was left' => preg_grep('/^lock left/', $unexpected),
        'every session was clean' => preg_grep('/^session left/', $unexpected),
        'no second fatal error' => count(preg_grep('/^PHP Fatal error/', $entries)) > $totals['fatal endings']
            ? ['more were logged than planned']
            : [],
        'calm requests succeeded' => preg_grep('/^calm request/', $unexpected),
        'nothing else was logged' => preg_grep(
            '/^(wrong token|calm request|lock left|session left)/',
            $unexpected,
            PREG_GREP_INVERT,
        ),
        'every client and fault was exercised' => array_diff([
            ...CLIENTS,
            'cancelled',
            'queries stopped',
            'failed',
            'at shutdown',
            'locks checked',
            'sessions checked',
        ], array_keys($totals)),
    ];
    foreach (SLACK as $name => $slack) {
        $findings["flat {$name}"] = $final[$name] > ($warm[$name] + $slack)
            ? ["{$warm[$name]}, then {$final[$name]}"]
            : [];
    }

    return $findings;
}

$requests = (int) $argv[1];
$log = temporaryFile();
$server = new LoopbackServer();
$fpm = new Fpm(WORKERS, [
    'error_log' => $log,
    'log_errors' => 1,
    'display_errors' => 0,
    'memory_limit' => '128M',
    // Its check on reuse would hide a stale reply.
    'redis.pconnect.echo_check_liveness' => 0,
]);

$totals = $figures = [];
for ($round = 1; $round <= ROUNDS; $round++) {
    [$first, $last] = [intdiv($requests * ($round - 1), ROUNDS) + 1, intdiv($requests * $round, ROUNDS)];
    $totals = addCounts($totals, sendRequests($fpm, $server->port(), $first, $last));
    $figures[$round] = measureWorkers($fpm);
    show("after {$last} requests", $figures[$round]);
}
ksort($totals);
show('calls', $totals);

$findings = findings($fpm, $totals, file_get_contents($log), $figures[WARM_ROUND], $figures[ROUNDS]);
$failures = array_filter($findings);
foreach ($failures as $requirement => $evidence) {
    printf(
        "FAILED: %s (%d)\n    %s\n",
        $requirement,
        count($evidence),
        implode("\n    ", array_slice($evidence, 0, 10)),
    );
}
printf("%d passed, %d failed\n", count($findings) - count($failures), count($failures));
exit($failures === [] ? 0 : 1);
