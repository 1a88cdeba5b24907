<?php

// Crosses a family of waits with every ending, and prints one row for each ending.

declare(strict_types=1);

require_once __DIR__ . '/../support/Fpm.php';
require_once __DIR__ . '/request.inc';

function requestCode(string $family, string $ending, string $log): string
{
    $arguments = implode(', ', array_map(static fn($text) => var_export($text, true), [$family, $ending, $log]));

    return 'require ' . var_export(__DIR__ . '/request.inc', true) . "; runRequest({$arguments});";
}

/** Says which of the parked tasks met each event. Anything unforeseen in the log is shown as it is. */
function summarise(string $log): string
{
    $events = array_fill_keys(['parked', 'cancelled', 'finally', 'note', 'began', 'rolled back'], []);
    $remarks = [];
    foreach (preg_split('/^\[[^]]+] /m', $log, flags: PREG_SPLIT_NO_EMPTY) as $entry) {
        [$event, $subject] = explode(': ', trim($entry), 2) + [1 => ''];
        $event = str_ends_with($subject, 'which was rolled back') ? 'rolled back' : $event;
        if (isset($events[$event])) {
            $events[$event][] = $subject;
            continue;
        }
        $remarks[] = match (true) {
            $event === 'PHP Fatal error' => 'fatal error logged',
            $event === 'fiber_scheduler' && str_contains($subject, 'unfinished') => 'unfinished tasks logged',
            default => trim($entry),
        };
    }
    if (count($events['began']) !== count($events['rolled back'])) {
        $remarks[] = count($events['began']) . ' transactions began, ' . count($events['rolled back']) . ' rolled back';
    }
    $parked = $events['parked'];
    sort($parked);
    sort($remarks);
    $share = static function (array $names) use ($parked): string {
        sort($names);

        return match ($names) {
            [] => 'none',
            $parked => 'all',
            default => count($names) . ' of ' . count($parked) . ', not ' . implode(', ', array_diff($parked, $names)),
        };
    };

    return implode('; ', [
        "cancelled {$share($events['cancelled'])}",
        "finally {$share($events['finally'])}",
        ...$events['note'],
        ...$remarks,
    ]);
}

function showCliEndings(string $family): void
{
    foreach (array_keys([...endings(), ...forkEndings()]) as $ending) {
        $log = temporaryFile();
        [$process, $output] = startPhp([temporaryFile('<?php ' . requestCode($family, $ending, $log))]);
        echo $ending === 'client abort' ? '' : stream_get_contents($output);
        $status = proc_close($process);
        $events = file_get_contents($log);
        if ($ending === 'fork, child exits') {
            // As in plain PHP, the child says goodbye on the connections that it shares, which can end a wait.
            $events = preg_replace('/^\[.*] (returned|threw): (.*\n)+?(?=\[)/m', '', $events);
        }
        echo "{$ending}: status {$status}; ", summarise($events), "\n";
    }
}

/** The one worker serves every request, and each must leave it as it was. */
function showFpmEndings(string $family): void
{
    $fpm = new Fpm();
    $probe = $fpm->script('require ' . var_export(__DIR__ . '/request.inc', true) . ';' . <<<'PHP'
        $stats = (new Scheduler())->stats();
        show('left over', [$stats['tasks'], $stats['ready'], $stats['timers'], $stats['descriptors'], runFreshTasks()]);
        // PHP keeps a script open only until opcache has it.
        $open = preg_grep('/^$|\.php$/', array_map(fn($fd) => @readlink($fd), glob('/proc/self/fd/*')), PREG_GREP_INVERT);
        show('process', [getmypid(), count($open)]);
        echo implode("\n", preg_grep('/^Sig(Blk|Ign|Cgt)/', file('/proc/self/status', FILE_IGNORE_NEW_LINES)));
        PHP);
    // Libraries keep some descriptors and signal settings from their first use.
    $fpm->get($fpm->script(requestCode($family, 'cancel', temporaryFile())));
    $before = $fpm->get($probe);
    echo strtok($before, "\n"), "\n";

    foreach (array_keys(endings()) as $ending) {
        $log = temporaryFile();
        $request = $fpm->send($fpm->script(requestCode($family, $ending, $log)));
        echo $ending === 'client abort' ? '' : $request->body();
        $request->abort();
        $after = $fpm->get($probe);
        echo "{$ending}: ", summarise(file_get_contents($log)), "\n";
        echo $after === $before ? '' : "the worker changed from\n{$before}\nto\n{$after}\n";
    }
    show('worker deaths', $fpm->workerDeaths());
}
