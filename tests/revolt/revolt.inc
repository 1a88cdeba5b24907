<?php

// Revolt comes from `composer install` in php/, from the checkout that REVOLT_PATH names, or from Debian's package.

declare(strict_types=1);

require_once __DIR__ . '/../support/core.php';
require_once __DIR__ . '/../support/libraries.php';

const LIBRARY_ROOT = __DIR__ . '/../../php';
const COMPOSER_AUTOLOADER = LIBRARY_ROOT . '/vendor/autoload.php';

/** The folder that holds Revolt's EventLoop.php. */
function revoltSources(): ?string
{
    $checkout = (string) getenv('REVOLT_PATH');
    if ($checkout !== '') {
        return "{$checkout}/src";
    }
    foreach ([LIBRARY_ROOT . '/vendor/revolt/event-loop/src', LIBRARY_FOLDER . '/Revolt'] as $folder) {
        if (is_file("{$folder}/EventLoop.php")) {
            return $folder;
        }
    }

    return null;
}

function skipWithoutRevolt(): void
{
    if (revoltSources() === null) {
        exit('skip Revolt is missing: use scripts/debian, run `composer install` in php/, or set REVOLT_PATH');
    }
}

/** Loads Revolt and chooses our driver, as a user would. */
function loadRevolt(): void
{
    putenv('REVOLT_DRIVER=' . Scheduler\Revolt\Driver::class);
    if ((string) getenv('REVOLT_PATH') === '' && is_file(COMPOSER_AUTOLOADER)) {
        require_once COMPOSER_AUTOLOADER;

        return;
    }

    $sources = ['Revolt' => revoltSources(), 'Scheduler' => LIBRARY_ROOT . '/src'];
    spl_autoload_register(static function (string $class) use ($sources): void {
        [$vendor, $path] = explode('/', strtr($class, '\\', '/'), 2) + [1 => ''];
        if (isset($sources[$vendor]) && is_file("{$sources[$vendor]}/{$path}.php")) {
            require "{$sources[$vendor]}/{$path}.php";
        }
    });
}

/** Waits as AMPHP's delay() does. */
function revoltDelay(float $seconds, mixed $result = null): mixed
{
    $suspension = Revolt\EventLoop::getSuspension();
    $timer = Revolt\EventLoop::delay($seconds, static fn() => $suspension->resume($result));
    try {
        return $suspension->suspend();
    } finally {
        Revolt\EventLoop::cancel($timer);
    }
}

/** A callback that prints a line. */
function says(string $line): Closure
{
    return static function () use ($line): void {
        echo $line, "\n";
    };
}
