<?php

// A request in which tasks have isolated values of every kind when it ends.

declare(strict_types=1);

require_once __DIR__ . '/kinds.inc';
require_once __DIR__ . '/../lifecycle/request.inc';

function endWithOwnValues(string $ending): void
{
    ini_set('display_errors', '0');
    ini_set('error_log', '/dev/null');
    $variables = isolatedVariables();
    $read = static fn(): string => implode('|', array_unique(array_map(
        static fn(Closure $variable): string => implode('', (array) $variable()),
        $variables,
    )));
    $set = static fn(string $name) => array_map(static fn(Closure $it) => assign($it, [$name, '']), $variables);
    echo 'first ', $read();
    $set('outside');
    register_shutdown_function(static function () use ($read): void {
        echo ', shutdown ' . $read() . ', its task ' . (new Scheduler())->all([$read])[0];
    });

    $scheduler = new Scheduler();
    $scheduler->spawn(static function () use ($set, $read, $scheduler): void {
        $set('parked');
        try {
            $scheduler->sleep(INF);
        } finally {
            echo ', finally ', $read();
        }
    });
    $end = match ($ending) {
        'normal end' => static fn() => null,
        'exit' => static fn() => exit(),
        'fatal error' => causeFatalError(...),
        'memory_limit' => exceedMemoryLimit(...),
        'fork' => static fn() => inChild(static fn() => print ', child ' . $read()),
    };
    $scheduler->spawn(static function () use ($set, $end): void {
        $set('ending');
        $end();
    })->await();
}
