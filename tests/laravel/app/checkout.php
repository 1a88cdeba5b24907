<?php

// Loads the framework from LARAVEL_PATH, and its dependencies from Debian.

declare(strict_types=1);

(static function (string $checkout): void {
    $autoload = json_decode(file_get_contents("{$checkout}/composer.json"), true)['autoload'];
    $dependencies = [];
    preg_match_all(
        "/^require_once '(?!.*Illuminate)(.*)';/m",
        file_get_contents('/usr/share/php/Illuminate/autoload.php'),
        $dependencies,
    );
    foreach ($dependencies[1] as $file) {
        require_once $file;
    }
    spl_autoload_register(static function (string $class) use ($autoload, $checkout): void {
        foreach ($autoload['psr-4'] as $prefix => $folders) {
            foreach (str_starts_with($class, $prefix) ? (array) $folders : [] as $folder) {
                $file = "{$checkout}/{$folder}" . strtr(substr($class, strlen($prefix)), '\\', '/') . '.php';
                if (is_file($file)) {
                    require $file;

                    return;
                }
            }
        }
    });
    foreach ($autoload['files'] as $file) {
        require_once "{$checkout}/{$file}";
    }
})(getenv('LARAVEL_PATH'));
