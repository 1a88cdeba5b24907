<?php

// What Composer's autoloader would do. LARAVEL_PATH names a checkout of laravel/framework to use in place of Debian's.

declare(strict_types=1);

error_reporting(error_reporting() & ~E_DEPRECATED);
set_include_path('/usr/share/php');

spl_autoload_register(static function (string $class): void {
    $roots = ['App\\' => __DIR__ . '/src/', 'Scheduler\\Laravel\\' => __DIR__ . '/../../../php/src/Laravel/'];
    foreach ($roots as $prefix => $root) {
        $file = str_starts_with($class, $prefix)
            ? $root . strtr(substr($class, strlen($prefix)), '\\', '/') . '.php'
            : '';
        if ($file !== '' && is_file($file)) {
            require $file;
        }
    }
});

if (getenv('LARAVEL_PATH') === false) {
    require_once 'Illuminate/autoload.php';
} else {
    require_once __DIR__ . '/checkout.php';
}
// Laravel 10 only suggests it.
require_once 'GuzzleHttp/autoload.php';
require_once __DIR__ . '/bootstrap.php';
