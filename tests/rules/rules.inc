<?php

require_once __DIR__ . '/../support/core.php';

/** A dev build reads its rules from a folder, and so can be given those of a made-up framework. */
function skipWithoutDevBuild(): void
{
    $folder = temporaryFolder();
    file_put_contents("$folder/index.txt", "[Probe] 1\n");
    putenv("FIBER_SCHEDULER_RULES=$folder");
    if (!str_contains(stream_get_contents(($php = startPhp(['--ri', 'fiber_scheduler']))[1]), 'Probe 1')) {
        die('skip only a dev build takes rules from a folder');
    }
}

function temporaryFolder(): string
{
    mkdir($folder = temporaryFile() . '.d');
    register_shutdown_function(fn () => exec('rm -rf ' . escapeshellarg($folder)));
    return $folder;
}

/** Makes `$define` the rules of the framework Shop, for the PHPs that this one starts. */
function useRules(string $define): void
{
    $folder = temporaryFolder();
    $source = escapeshellarg(__DIR__ . '/../../php/rules');
    exec("cp -r $source/*.php $source/Engine " . escapeshellarg($folder));
    mkdir("$folder/Shop");
    file_put_contents("$folder/Shop/Shop.php", <<<PHP
        <?php
        namespace Scheduler\\Rules\\Shop;
        use Scheduler\\Rules\\{Call, Framework, Lock, Members, Mismatch, Rules};
        final class Shop implements Framework {
            public function versions(): string { return '1 and 2'; }
            public function code(): array { return ['Shop\\\\*']; }
            public function define(Rules \$rules): void { $define }
        }
        PHP);
    passthru(implode(' ', array_map(escapeshellarg(...), [PHP_BINARY, '-n', __DIR__ . '/../../scripts/index-rules', $folder])));
    putenv("FIBER_SCHEDULER_RULES=$folder");
}

/** Runs code in another PHP, in which LIBRARY is the path of a file. The log goes to the output. */
function runWith(string $library, string $code, string ...$settings): void
{
    $support = var_export(__DIR__ . '/../support/serial.php', true);
    $script = temporaryFile("<?php require $support; const LIBRARY = " . var_export($library, true) . "; \$s = new Scheduler();\n$code");
    [$process, $output] = startPhp([...array_map(fn ($it) => "-d$it", $settings), $script]);
    echo stream_get_contents($output);
    ($status = proc_close($process)) && show('exit status', $status);
}
