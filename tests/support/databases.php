<?php

// Connections to the servers that scripts/test starts. Tests share them, so they use uniqueName() for what they store.

declare(strict_types=1);

/** @param 'redis'|'mysql'|'pgsql'|'pgsql_tls'|'pgbouncer'|'mongodb'|'rabbitmq' $server */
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

/** PHP 8.4 moved the drivers' constants, and 8.5 deprecates the old names. */
function mysqlAttribute(string $name): int
{
    return constant(PHP_VERSION_ID < 80_400 ? "PDO::MYSQL_ATTR_{$name}" : "Pdo\\Mysql::ATTR_{$name}");
}

function connectMysqli(string $host = '127.0.0.1'): mysqli
{
    return new mysqli($host, 'test', 'test', 'test', databasePort('mysql'));
}

/** The file that verifies the servers' certificate. */
function databaseCa(): string
{
    return (string) getenv('TEST_DATABASE_CA');
}

/**
 * With TLS and a verified certificate, where the server would refuse a login without.
 *
 * @param 'mysql'|'pgsql_tls' $server
 */
function connectSecurePdo(string $server, array $options = []): PDO
{
    if ($server === 'pgsql_tls') {
        return new PDO('pgsql:' . pgsqlSettings($server), options: $options);
    }
    $options[mysqlAttribute('SSL_CA')] = databaseCa();

    return new PDO('mysql:host=127.0.0.1;port=' . databasePort('mysql') . ';dbname=test', 'tls', 'test', $options);
}

function connectSecureMysqli(): mysqli
{
    $link = new mysqli();
    $link->ssl_set(null, null, databaseCa(), null, null);
    $link->real_connect('127.0.0.1', 'tls', 'test', 'test', databasePort('mysql'), flags: MYSQLI_CLIENT_SSL);

    return $link;
}

/** @param 'pgsql'|'pgsql_tls'|'pgbouncer' $server */
function pgsqlSettings(string $server = 'pgsql'): string
{
    $tls = $server === 'pgsql_tls' ? ' sslmode=verify-full sslrootcert=' . databaseCa() : '';

    return 'host=127.0.0.1 port=' . databasePort($server) . " dbname=test user=test password=test{$tls}";
}

function connectPgsql(): PgSql\Connection
{
    return pg_connect(pgsqlSettings(), PGSQL_CONNECT_FORCE_NEW);
}
