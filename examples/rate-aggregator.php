<?php

// Asks several vendors for a rate at once. One that fails or misses the deadline gets its last good rate instead.
//
//     php examples/rate-aggregator.php rates.json bank=http://127.0.0.1:8001/eur broker=http://127.0.0.1:8002/eur
//
// Each URL answers with a number, and rates.json is the cache. DEADLINE, in the environment, is the budget for all
// vendors in seconds. The exit status is 1 if there is no rate at all.

declare(strict_types=1);

use Scheduler\TimeoutException;

/** Plain blocking code: inside a task, it parks only that task. */
function fetchRate(string $url): float
{
    $body = @file_get_contents($url);
    if ($body === false) {
        throw new RuntimeException('request failed');
    }

    $rate = filter_var(trim($body), FILTER_VALIDATE_FLOAT);

    return is_float($rate) ? $rate : throw new UnexpectedValueException('not a number');
}

/** @return array<array-key, float> */
function readCache(string $path): array
{
    /** @var ?array<array-key, float> $rates */
    $rates = json_decode(is_file($path) ? (string) file_get_contents($path) : '', true);

    return $rates ?? [];
}

$cachePath = $argv[1] ?? '';
$requests = [];
foreach (array_slice($argv, 2) as $vendor) {
    $parts = explode('=', $vendor, 2);
    $requests[$parts[0]] = static fn(): float => fetchRate($parts[1] ?? $vendor);
}

if ($requests === []) {
    fwrite(STDERR, "Usage: rate-aggregator.php CACHE_FILE NAME=URL...\n");
    exit(2);
}

$deadline = getenv('DEADLINE');
$tasks = (new Scheduler())->settle($requests, timeout: is_numeric($deadline) ? (float) $deadline : 2.0);

$rates = readCache($cachePath);
foreach ($tasks as $name => $task) {
    $error = $task->error();
    if ($error === null) {
        $rates[$name] = $task->await();
        printf("%-10s %.4f  live\n", $name, $rates[$name]);
        continue;
    }

    $reason = $error instanceof TimeoutException ? 'too slow' : $error->getMessage();
    echo
        array_key_exists($name, $rates)
            ? sprintf("%-10s %.4f  cached (%s)\n", $name, $rates[$name], $reason)
            : sprintf("%-10s none    (%s)\n", $name, $reason)
    ;
}

file_put_contents($cachePath, json_encode($rates, JSON_THROW_ON_ERROR | JSON_PRESERVE_ZERO_FRACTION), LOCK_EX);
exit(array_intersect_key($rates, $tasks) === [] ? 1 : 0);
