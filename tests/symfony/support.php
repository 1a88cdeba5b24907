<?php

declare(strict_types=1);

require_once __DIR__ . '/../support/core.php';
require_once __DIR__ . '/../support/databases.php';
require_once __DIR__ . '/app/autoload.php';

/** Tells this process and those that it starts which servers, tables and cache folder are the application's. */
function configureShop(string $driver = 'pdo_mysql'): void
{
    $sources = [
        ...glob(__DIR__ . '/app/{*,src/*}/*', GLOB_BRACE),
        ...glob(__DIR__ . '/../../php/src/Symfony/{,*/}*.php', GLOB_BRACE),
    ];
    $version = md5(implode(' ', [
        PHP_VERSION,
        symfonyFolder(),
        filemtime(symfonyFolder()),
        ...$sources,
        ...array_map(filemtime(...), $sources),
    ]));
    putenv('SHOP_CACHE=' . sys_get_temp_dir() . "/fiber_scheduler_symfony_{$version}");
    putenv("SHOP_DRIVER={$driver}");
    putenv('SHOP_PREFIX=' . uniqueName());
    putenv('SHOP_REDIS=redis://127.0.0.1:' . getenv('TEST_REDIS_PORT'));
}

/**
 * Runs each scenario's jobs serially, and then as tasks in each of the given ways, each time in a new process.
 * Prints the serial outcomes, and any that differ from them.
 *
 * @param list<string> $ways The words "package" and "debug", in any combination.
 * @param list<string> $drivers
 */
function compareScenarios(string $name, array $ways, array $drivers = ['pdo_mysql']): void
{
    $expected = null;
    foreach ($drivers as $driver) {
        foreach (['serial', ...$ways] as $way) {
            configureShop($driver);
            [$process, $pipe] = startPhp([__DIR__ . '/run.php', $name, $way]);
            $lines = explode("\n", rtrim(stream_get_contents($pipe)));
            $lines[] = 'exit status: ' . proc_close($process);
            if ($expected === null) {
                echo implode("\n", $expected = $lines), "\n";
            } elseif ($lines !== $expected) {
                echo "-- {$driver}, {$way} differs\n", implode("\n", array_diff($lines, $expected)), "\n";
            }
        }
    }
}
