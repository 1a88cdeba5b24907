<?php

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    if (str_starts_with($class, 'Scheduler\\Toolkit\\')) {
        require __DIR__ . '/../../php/src/Toolkit/' . substr(strrchr($class, '\\'), 1) . '.php';
    }
});
