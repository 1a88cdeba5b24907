<?php

declare(strict_types=1);

namespace Demo;

use Scheduler;

const TIMEOUT_SECONDS = 10;

const MAX_FIELDS = 4;

/**
 * Ordinary blocking code, which knows nothing of the scheduler.
 *
 * @return array<array-key, string> A row of the table, by column.
 */
function fetch(string $url): array
{
    $started = microtime(true);
    $body = @file_get_contents($url, context: stream_context_create(['http' => ['timeout' => TIMEOUT_SECONDS]]));
    $row = ['URL' => $url, 'Time' => since($started)];
    if ($body === false) {
        return $row + ['Error' => str_replace("file_get_contents({$url}): ", '', error_get_last()['message'] ?? '')];
    }
    $fields = scalarFields(json_decode($body, true));
    if ($fields === []) {
        return $row + ['Bytes' => (string) strlen($body)];
    }
    return $row + array_map(strval(...), array_slice($fields, 0, MAX_FIELDS, preserve_keys: true));
}

/** @return array<array-key, scalar> */
function scalarFields(mixed $json): array
{
    return is_array($json) ? array_filter($json, is_scalar(...)) : [];
}

function since(float $started): string
{
    return sprintf('%.0f ms', (microtime(true) - $started) * 1000);
}

/** Other people's servers must not get to control the terminal. */
function printable(int|string $text): string
{
    return substr((string) preg_replace('/[^ -~]+/', '?', (string) $text), 0, 70);
}

/** @param array<array<array-key, string>> $rows */
function printTable(array $rows): void
{
    $lines = array_fill(0, count($rows) + 1, '');
    foreach (array_keys(array_replace([], ...$rows)) as $column) {
        $cells = array_map(static fn(array $row): string => $row[$column] ?? '', array_values($rows));
        $cells = array_map(printable(...), [$column, ...$cells]);
        $width = max(array_map(strlen(...), $cells));
        foreach ($cells as $line => $cell) {
            $lines[$line] .= str_pad($cell, $width + 2);
        }
    }
    echo "\n", implode("\n", array_map(rtrim(...), $lines)), "\n\n";
}

$urls = array_slice($argv, 1);

$started = microtime(true);
array_map(fetch(...), $urls);
$serial = since($started);

$started = microtime(true);
$rows = (new Scheduler())->all(array_map(static fn(string $url) => static fn(): array => fetch($url), $urls));
$concurrent = since($started);

printTable($rows);
printf("One by one: %8s\nAs tasks:   %8s\n", $serial, $concurrent);
exit(array_column($rows, 'Error') === [] ? 0 : 1);
