<?php

// Connections to the servers that scripts/test starts. Tests share them, so they use uniqueName() for what they store.

declare(strict_types=1);

/** @param 'redis'|'mysql'|'pgsql' $server */
function databasePort(string $server): int
{
    $port = getenv('TEST_' . strtoupper($server) . '_PORT');

    return $port === false ? throw new LogicException("No {$server} server: use scripts/test") : (int) $port;
}

/** Fit for a key, a table or a lock. */
function uniqueName(): string
{
    return 'test_' . bin2hex(random_bytes(8));
}

function connectRedis(): Redis
{
    $redis = new Redis();
    $redis->connect('127.0.0.1', databasePort('redis'));

    return $redis;
}

/** @param 'mysql'|'pgsql' $driver */
function connectPdo(string $driver, array $options = []): PDO
{
    return new PDO("{$driver}:host=127.0.0.1;port=" . databasePort($driver) . ';dbname=test', 'test', 'test', $options);
}

function connectMysqli(string $host = '127.0.0.1'): mysqli
{
    return new mysqli($host, 'test', 'test', 'test', databasePort('mysql'));
}

function pgsqlSettings(): string
{
    return 'host=127.0.0.1 port=' . databasePort('pgsql') . ' dbname=test user=test password=test';
}

function connectPgsql(): PgSql\Connection
{
    return pg_connect(pgsqlSettings(), PGSQL_CONNECT_FORCE_NEW);
}
