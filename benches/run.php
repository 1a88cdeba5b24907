<?php

declare(strict_types=1);

// Runs the chosen rows in interleaved rounds and prints the tables. Start it through scripts/bench.

use Bench\Harness\Chart;
use Bench\Harness\Figures;
use Bench\Harness\Report;
use Bench\Harness\Rows;
use Bench\Harness\Sampler;
use Bench\Harness\Setup;

require __DIR__ . '/autoload.php';

/** It needs 10 GB. */
const ONLY_WHEN_NAMED = ['million'];

function refuse(string $message): never
{
    fwrite(STDERR, "error: {$message}\n");
    exit(2);
}

/**
 * @template T
 * @param array<string, T> $items
 * @param list<string> $patterns
 * @return array<string, T>
 */
function matching(array $items, array $patterns): array
{
    $matches =
        static fn(string $name): bool => (bool) array_filter($patterns, static fn(string $pattern): bool => fnmatch(
            $pattern,
            $name,
            FNM_CASEFOLD,
        ));
    return array_filter($items, $matches, ARRAY_FILTER_USE_KEY);
}

$options = ['rounds' => '3', 'scale' => '1', 'only' => '*', 'wrap' => '', 'chart' => '', 'json' => ''];
$patterns = [];
foreach (array_slice($argv, 1) as $argument) {
    if (!str_starts_with($argument, '-')) {
        $patterns[] = $argument;
    } elseif (preg_match('/^--(\w+)=(.+)$/', $argument, $option) && isset($options[$option[1]])) {
        $options[$option[1]] = $option[2];
    } else {
        refuse("unknown option {$argument}: see scripts/bench --help");
    }
}
[$rounds, $scale] = [(int) $options['rounds'], (int) $options['scale']];
if ($rounds < 1 || $scale < 1) {
    refuse('--rounds and --scale take a whole number from 1 up');
}

$sampler = new Sampler(sys_get_temp_dir(), array_values(array_filter(explode(' ', $options['wrap']))));
$rows = (new Rows($sampler, $scale))->all();
$unknown = array_filter($patterns, static fn(string $pattern): bool => matching($rows, [$pattern]) === []);
if ($unknown !== []) {
    refuse('no row matches ' . implode(' or ', $unknown) . '. The rows are: ' . implode(' ', array_keys($rows)));
}
$rows = $patterns === [] ? array_diff_key($rows, array_flip(ONLY_WHEN_NAMED)) : matching($rows, $patterns);

$absent = array_filter(Setup::PEERS, static fn(string $peer): bool => !Setup::of($peer)->isPresent());
if ($absent !== []) {
    fwrite(STDERR, 'Skipping absent peers: ' . implode('; ', $absent) . "\n");
}

$figures = new Figures();
for ($round = 1; $round <= $rounds; $round++) {
    fwrite(STDERR, "Round {$round} of {$rounds}:");
    foreach ($rows as $name => $row) {
        fwrite(STDERR, " {$name}");
        $entries = array_diff_key(
            matching($row->entries, explode('|', $options['only'])),
            $figures->failures[$name] ?? [],
        );
        // Alternate the order, so that drift in the machine's speed favours nobody.
        foreach (($round % 2) === 1 ? $entries : array_reverse($entries) as $entry => $sample) {
            try {
                $figures->add($name, $entry, $sample());
            } catch (RuntimeException|ErrorException $failure) {
                $figures->failures[$name][$entry] = strtok($failure->getMessage(), "\n");
            }
        }
    }
    fwrite(STDERR, "\n");
}

$report = new Report($rows, $figures);
printf(
    "\nPHP %s, Linux %s. Best of %d interleaved rounds, at scale %d.\n\n",
    PHP_VERSION,
    php_uname('r'),
    $rounds,
    $scale,
);
echo $report->comparison(), $report->targets();
if ($options['chart'] !== '') {
    file_put_contents($options['chart'], Chart::draw($rows, $figures));
}
if ($options['json'] !== '') {
    file_put_contents($options['json'], json_encode($figures));
}

$status = 0;
foreach ($figures->failures as $name => $failures) {
    foreach ($failures as $entry => $reason) {
        fwrite(STDERR, "{$name} failed for {$entry}: {$reason}\n");
        // A peer that cannot do the work is a result. Anything else is a fault.
        $status = in_array($entry, Setup::PEERS, true) ? $status : 1;
    }
}
exit($status);
