<?php

declare(strict_types=1);

// Compares two builds by instructions and system calls. Start it through scripts/bench --count.

use Bench\Harness\Arguments;
use Bench\Harness\CountedRows;
use Bench\Harness\Counter;
use Bench\Harness\Counts;
use Bench\Harness\Report;
use Bench\Harness\Sampler;
use Bench\Harness\Setup;

require __DIR__ . '/autoload.php';

/** Noise only adds work, so an entry that seems to cost more is counted again, and the least counts. */
const MOST_ROUNDS = 3;

/** The work in these depends on the pace of other processes, so only a large change shows. */
const SLACK = ['pipe' => 1.5, 'overlap, proc-open' => 1.5, 'overlap, flock' => 1.5];

/** @param Closure(): Counts $count */
function countWith(string $extension, Closure $count): Counts
{
    putenv("FIBER_SCHEDULER_SO={$extension}");
    return $count();
}

$arguments = new Arguments($argv, ['baseline' => '', 'only' => '*']);
if (!is_file($arguments->options['baseline'])) {
    Arguments::refuse('--count needs --baseline=FILE, the libfiber_scheduler.so to compare with');
}
[$baselineBuild, $ourBuild] = [realpath($arguments->options['baseline']), getenv('FIBER_SCHEDULER_SO')];
$rows = (new CountedRows(new Counter(sys_get_temp_dir()), new Sampler(sys_get_temp_dir(), [])))->all();

[$lines, $status] = [[], 0];
foreach ($arguments->chosen($rows) ?? $rows as $name => $entries) {
    foreach (Arguments::matching($entries, explode('|', $arguments->options['only'])) as $entry => $count) {
        $label = $entry === Setup::OURS ? $name : "{$name}, {$entry}";
        fwrite(STDERR, "Counting {$label}\n");
        [$baseline, $ours, $round, $slack] = [null, null, 0, SLACK[$label] ?? 1.0];
        try {
            do {
                $baseline = countWith($baselineBuild, $count)->orLess($baseline);
                $ours = countWith($ourBuild, $count)->orLess($ours);
            } while ($ours->costsMoreThan($baseline, $slack) && ++$round < MOST_ROUNDS);
        } catch (RuntimeException|ErrorException $failure) {
            fwrite(STDERR, "{$label} failed: {$failure->getMessage()}\n");
            $status = 1;
            continue;
        }
        $status = $ours->costsMoreThan($baseline, $slack) ? 1 : $status;
        $lines[] = [
            $label,
            number_format($ours->instructionsEach()),
            sprintf('%.3f×', $ours->instructions / $baseline->instructions),
            sprintf('%.3f / %.3f', $ours->callsEach(), $baseline->callsEach()),
            sprintf('%.3f / %.3f', $ours->waitsEach(), $baseline->waitsEach()),
            $ours->costsMoreThan($baseline, $slack) ? '**no**' : 'yes',
            $ours->callsAgainst($baseline),
        ];
    }
}
if ($lines === [] && $status === 0) {
    Arguments::refuse('no entry matches --only');
}

printf("\nPHP %s. For each operation, this build / the baseline.\n\n", PHP_VERSION);
echo
    Report::table(['Row', 'Instructions', 'Ratio', 'System calls', 'Waits', 'Met', 'Calls that differ, in all'], $lines)
;
exit($status);
