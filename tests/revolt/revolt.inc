<?php

// Revolt comes from `composer install` in php/, or from the checkout that REVOLT_PATH names.

declare(strict_types=1);

require_once __DIR__ . '/../support/core.php';

const LIBRARY_ROOT = __DIR__ . '/../../php';

function skipWithoutRevolt(): void
{
    if ((string) getenv('REVOLT_PATH') === '' && !is_file(LIBRARY_ROOT . '/vendor/autoload.php')) {
        exit('skip Revolt is missing: run `composer install` in php/, or set REVOLT_PATH to a checkout');
    }
}

/** Loads Revolt and chooses our driver, as a user would. */
function loadRevolt(): void
{
    putenv('REVOLT_DRIVER=' . Scheduler\Revolt\Driver::class);
    $checkout = (string) getenv('REVOLT_PATH');
    if ($checkout === '') {
        require_once LIBRARY_ROOT . '/vendor/autoload.php';

        return;
    }

    spl_autoload_register(static function (string $class) use ($checkout): void {
        [$vendor, $path] = explode('/', strtr($class, '\\', '/'), 2) + [1 => ''];
        $root = ['Revolt' => $checkout, 'Scheduler' => LIBRARY_ROOT][$vendor] ?? null;
        if ($root !== null && is_file("{$root}/src/{$path}.php")) {
            require "{$root}/src/{$path}.php";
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
