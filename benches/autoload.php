<?php

declare(strict_types=1);

foreach (['FastCgiRequest', 'LoopbackServer', 'SmtpServer', 'databases', 'libraries', 'page/Page', 'tls'] as $helper) {
    require_once __DIR__ . "/../tests/support/{$helper}.php";
}
foreach (['Ledger', 'QueueApplication', 'WorkerProcess'] as $helper) {
    require_once __DIR__ . "/../tests/support/queue/{$helper}.php";
}

spl_autoload_register(static function (string $class): void {
    $roots = [
        'Bench\\' => __DIR__,
        'Revolt\\' => getenv('BENCH_REVOLT'),
        'Amp\\Pipeline\\' => getenv('BENCH_AMP_PIPELINE'),
        'Amp\\' => getenv('BENCH_AMP'),
    ];
    foreach (array_filter($roots) as $prefix => $root) {
        $file = "{$root}/src/" . strtr(substr($class, strlen($prefix)), '\\', '/') . '.php';
        if (str_starts_with($class, $prefix) && is_file($file)) {
            require $file;
            return;
        }
    }
});

// A figure from a run that warned is not to be trusted.
set_error_handler(static fn(int $level, string $message, string $file, int $line): bool => (
    error_reporting() & $level & ~E_DEPRECATED
)
    === 0
        ? true
        : throw new ErrorException($message, 0, $level, $file, $line));
