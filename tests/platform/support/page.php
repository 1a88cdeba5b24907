<?php

// Uses each kind of thing that is installed at start-up, and prints "ok" or what went wrong.

declare(strict_types=1);

require_once __DIR__ . '/platform.php';

$scheduler = new Scheduler();
$name = bin2hex(random_bytes(6));
$meet = static fn(string $barrier, Closure $get): bool => $scheduler->all(array_fill(0, 2, static fn() => $get(
    getenv('SERVER_URL') . "/barrier/{$barrier}{$name}/2/{$name}",
)), timeout: PATIENCE) === [$name, $name];
$sleepsInSql = static fn(object $link): bool => parks(static fn() => $link->query('SELECT SLEEP(0.1)')->fetchAll());

$checks = [
    'sleep' => static fn() => parks(static fn() => usleep(10_000)),
    'callback' => static fn() => parks(static fn() => array_map(static fn(int $span) => usleep($span), [10_000])),
    'streams' => static fn() => $meet('streams', file_get_contents(...)),
    'lookup' => static fn() => inTask(static fn() => gethostbyname('localhost')) === '127.0.0.1',
    'curl' => static fn() => (
        !extension_loaded('curl') || $meet('curl', static fn(string $url) => curl_exec(curlHandle($url)))
    ),
    'pdo_mysql' => static fn() => !extension_loaded('pdo_mysql') || $sleepsInSql(connectPdo('mysql')),
    'mysqli' => static fn() => (
        !extension_loaded('mysqli') || parks(static fn() => connectMysqli()->query('DO SLEEP(0.1)'))
    ),
    'directories' => static fn() => is_string(inTask(static fn() => readdir(opendir(__DIR__)))),
    'clocks' => static fn() => Scheduler::simulate(static function () use ($scheduler): bool {
        $before = time();
        $scheduler->sleep(100);

        return (time() - $before) === 100;
    }, wallClock: true),
    'rules' => static fn() => class_exists('Scheduler\Rules\Engine\Engine'),
];
$failed = array_keys(array_filter($checks, static fn(Closure $check): bool => !$check()));
echo $failed === [] ? "ok\n" : 'failed: ' . implode(', ', $failed) . "\n";
