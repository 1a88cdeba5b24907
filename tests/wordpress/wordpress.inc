<?php

require_once __DIR__ . '/../support/core.php';
require_once __DIR__ . '/Site.php';

function skipWithoutWordPress(): void
{
    Site::obstacle() === null or die('skip ' . Site::obstacle());
}

/** Runs code after WordPress has loaded, in another PHP and on a fresh site with its own MariaDB database. */
function inWordPress(string $code, int $connections = 0, bool $isNetwork = false, array $settings = [], string $first = ''): string
{
    $site = new Site($isNetwork);
    $require = fn ($file) => 'require ' . var_export(__DIR__ . "/$file", true) . ';';
    $script = temporaryFile("<?php const SITE_CONNECTIONS = $connections; {$require('cases.inc')} $first {$require('app/wp-config.php')}\n$code");
    [$process, $output] = startPhp([...array_map(fn ($it) => "-d$it", $settings), $script]);
    $text = stream_get_contents($output);
    return $text . (($status = proc_close($process)) ? "exit status $status\n" : '');
}

/**
 * Runs code that calls check(): serially, as tasks, and as tasks with the package. Prints the serial results,
 * and each line in which another run differs, also about the caller's state.
 */
function compareRuns(string $code, bool $isNetwork = false): void
{
    $serial = explode("\n", inWordPress($code, 0, $isNetwork, first: 'const SERIAL = true;'));
    echo implode("\n", preg_grep('/^state after/', $serial, PREG_GREP_INVERT));
    foreach (['without' => 0, 'with' => 8] as $label => $connections) {
        $tasks = explode("\n", inWordPress($code, $connections, $isNetwork));
        $differences = array_diff_assoc($tasks, $serial);
        echo "$label the package: ", $tasks === $serial ? 'as serial' : 'differs', "\n";
        foreach (array_slice($differences, 0, 6, true) as $line => $text) {
            echo "  $text\n", count($tasks) === count($serial) ? "  not $serial[$line]\n" : '';
        }
    }
}
