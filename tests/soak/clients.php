<?php

declare(strict_types=1);

require_once __DIR__ . '/../support/databases.php';

/** How the server is asked to treat one call. */
enum Treatment
{
    case Answer;
    case Transaction;
    /** Answers after the request's deadline, so that the reply is there for a later caller to misread. */
    case Stall;
    case Reset;
}

/** Each client connects, and returns a call that has the server repeat a token. False is a failed call. */
const CLIENTS = [
    'httpClient',
    'curlClient',
    'lineClient',
    'redisClient',
    'pdoMysqlClient',
    'mysqliClient',
    'pdoPgsqlClient',
    'pgsqlClient',
];

const STALL_SECONDS = 0.06;

function serverPath(string $token, Treatment $treatment): string
{
    return match ($treatment) {
        Treatment::Stall => '/delay/' . (STALL_SECONDS * 1000) . "/{$token}",
        Treatment::Reset => '/reset',
        default => "/echo/{$token}",
    };
}

function httpClient(): Closure
{
    return static fn(string $token, Treatment $treatment) => @file_get_contents(
        "http://127.0.0.1:{$_GET['port']}" . serverPath($token, $treatment),
    );
}

function curlClient(): Closure
{
    return static function (string $token, Treatment $treatment): string|false {
        $curl = curl_init("http://127.0.0.1:{$_GET['port']}" . serverPath($token, $treatment));
        curl_setopt($curl, CURLOPT_RETURNTRANSFER, true);

        return curl_exec($curl);
    };
}

function lineClient(bool $persistent): Closure
{
    $stream = ($persistent ? pfsockopen(...) : fsockopen(...))('127.0.0.1', (int) $_GET['port']);

    return static function (string $token, Treatment $treatment) use ($stream): string|false {
        $line = @fwrite($stream, serverPath($token, $treatment) . "\n") ? @fgets($stream) : false;

        return $line === false ? false : rtrim($line);
    };
}

function redisClient(bool $persistent): Closure
{
    $redis = new Redis();
    $redis->{$persistent ? 'pconnect' : 'connect'}('127.0.0.1', databasePort('redis'));

    return static fn(string $token, Treatment $treatment) => match ($treatment) {
        Treatment::Answer => $redis->echo($token),
        Treatment::Transaction => $redis->multi()->setex('soak', 60, $token)->get('soak')->exec()[1] ?? false,
        Treatment::Stall => $redis->pipeline()->rawCommand('BLPOP', 'nothing', STALL_SECONDS)->echo($token)->exec()[1]
            ?? false,
        Treatment::Reset => $redis->rawCommand('CLIENT', 'KILL', 'ID', $redis->client('id'), 'SKIPME', 'no')
            ? $redis->echo($token)
            : false,
    };
}

/** @param Closure(string): mixed $query Returns the first column of the first row. */
function sqlClient(string $driver, Closure $query, Closure $begin, Closure $commit): Closure
{
    [$sleep, $kill, $set, $get] = $driver === 'mysql'
        ? ['SLEEP', 'KILL CONNECTION_ID()', "SELECT @token := '%s'", 'SELECT @token']
        : [
            'pg_sleep',
            'SELECT pg_terminate_backend(pg_backend_pid())',
            "SELECT set_config('soak.token', '%s', true)",
            'SHOW soak.token',
        ];
    $transaction = static function (string $token) use ($query, $begin, $commit, $set, $get): mixed {
        $begin();
        $query(sprintf($set, $token));
        Scheduler::current()->sleep(0.001);
        $reply = $query($get);
        $commit();

        return $reply;
    };

    return static fn(string $token, Treatment $treatment) => match ($treatment) {
        Treatment::Answer => $query("SELECT '{$token}'"),
        Treatment::Transaction => $transaction($token),
        Treatment::Stall => $query("SELECT '{$token}', {$sleep}(" . STALL_SECONDS . ')'),
        Treatment::Reset => $query($kill),
    };
}

function pdoClient(string $driver, bool $persistent): Closure
{
    $pdo = @connectPdo($driver, [PDO::ATTR_PERSISTENT => $persistent]);

    return sqlClient(
        $driver,
        static fn(string $sql) => @$pdo->query($sql)->fetchColumn(),
        $pdo->beginTransaction(...),
        $pdo->commit(...),
    );
}

function pdoMysqlClient(bool $persistent): Closure
{
    return pdoClient('mysql', $persistent);
}

function pdoPgsqlClient(bool $persistent): Closure
{
    return pdoClient('pgsql', $persistent);
}

function mysqliClient(bool $persistent): Closure
{
    $mysqli = @connectMysqli($persistent ? 'p:127.0.0.1' : '127.0.0.1');

    return sqlClient(
        'mysql',
        static fn(string $sql) => @$mysqli->query($sql)->fetch_column(),
        $mysqli->begin_transaction(...),
        $mysqli->commit(...),
    );
}

function pgsqlClient(bool $persistent): Closure
{
    $connection = $persistent ? @pg_pconnect(pgsqlSettings()) : connectPgsql();
    $query = static function (string $sql) use ($connection): mixed {
        $result = @pg_query($connection, $sql);

        return $result === false
            ? throw new RuntimeException(pg_last_error($connection))
            : pg_fetch_row($result)[0] ?? false;
    };

    return sqlClient('pgsql', $query, static fn() => $query('BEGIN'), static fn() => $query('COMMIT'));
}
