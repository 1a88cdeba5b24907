<?php

declare(strict_types=1);

// Runs the chosen rows in interleaved rounds and prints the tables. Start it through scripts/bench.

use Bench\Harness\Arguments;
use Bench\Harness\Chart;
use Bench\Harness\Figures;
use Bench\Harness\Report;
use Bench\Harness\Rows;
use Bench\Harness\Sampler;
use Bench\Harness\Setup;

require __DIR__ . '/autoload.php';

/** The first needs 10 GB, and the others minutes. */
const ONLY_WHEN_NAMED = ['million', 'queue-growth-laravel', 'queue-growth-symfony'];

$arguments = new Arguments($argv, [
    'rounds' => '3',
    'scale' => '1',
    'only' => '*',
    'baseline' => '',
    'wrap' => '',
    'chart' => '',
    'json' => '',
]);
$options = $arguments->options;
[$rounds, $scale] = [(int) $options['rounds'], (int) $options['scale']];
if ($rounds < 1 || $scale < 1) {
    Arguments::refuse('--rounds and --scale take a whole number from 1 up');
}
if ($options['baseline'] !== '' && !is_file($options['baseline'])) {
    Arguments::refuse("--baseline takes another build's libfiber_scheduler.so, and {$options['baseline']} is no file");
}
putenv('BENCH_BASELINE=' . ($options['baseline'] === '' ? '' : realpath($options['baseline'])));

$sampler = new Sampler(sys_get_temp_dir(), array_values(array_filter(explode(' ', $options['wrap']))));
$rows = (new Rows($sampler, $scale))->all();
$rows = $arguments->chosen($rows) ?? array_diff_key($rows, array_flip(ONLY_WHEN_NAMED));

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
            Arguments::matching($row->entries, explode('|', $options['only'])),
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
echo $report->comparison(), $report->listings(), $report->targets();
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
