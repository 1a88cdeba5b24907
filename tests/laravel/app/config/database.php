<?php

declare(strict_types=1);

$name = env('LARAVEL_TEST_NAME');
$server = ['host' => '127.0.0.1', 'username' => 'test', 'password' => 'test'];
$mysql = [
    ...$server,
    'driver' => 'mysql',
    'port' => env('TEST_MYSQL_PORT'),
    'database' => "{$name}_main",
    'charset' => 'utf8mb4',
    'collation' => 'utf8mb4_unicode_ci',
    'timezone' => '+05:00',
    'strict' => true,
];
$redis = ['host' => '127.0.0.1', 'port' => env('TEST_REDIS_PORT')];

return [
    'default' => env('DB_CONNECTION', 'mysql'),
    'connections' => [
        'mysql' => $mysql,
        'split' => [...$mysql, 'read' => ['database' => "{$name}_replica"], 'write' => [], 'sticky' => true],
        'acme' => [...$mysql, 'database' => "{$name}_acme"],
        'pgsql' => [
            ...$server,
            'driver' => 'pgsql',
            'port' => env('TEST_PGSQL_PORT'),
            'database' => 'test',
            'search_path' => "{$name}_main",
            'timezone' => 'Asia/Tokyo',
        ],
        'sqlite' => [
            'driver' => 'sqlite',
            'database' => env('LARAVEL_TEST_FOLDER') . '/main.sqlite',
            'synchronous' => 'off',
        ],
    ],
    'redis' => [
        'client' => 'phpredis',
        'options' => ['prefix' => env('REDIS_PREFIX', $name)],
        'default' => $redis,
        'cache' => $redis,
    ],
];
