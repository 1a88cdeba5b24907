<?php

declare(strict_types=1);

require_once __DIR__ . '/../support/databases.php';
require_once __DIR__ . '/../support/libraries.php';

/** Tasks print this only into buffers that they mean to discard. */
const CAPTURED = 'only captured';

/** How the server is asked to treat one call. */
enum Treatment
{
    case Answer;
    case Transaction;
    /** Answers after the request's deadline, so that the reply is there for a later caller to misread. */
    case Stall;
    case Reset;
    /** Pauses between the request and its reply, or inside a WATCH and MULTI. */
    case Pause;
    /** Pauses while it holds a session lock that is named after its token. */
    case Lock;
    /** Fails unless the session is in no transaction, watches nothing and owes no reply. */
    case Inspect;
    /** Cuts a long SQL query at a deadline. Fails unless the server has stopped it and the connection still answers. */
    case Cancel;
}

/** Each client connects, and returns a call that has the server repeat a token. False is a failed call. */
const CLIENTS = [
    'httpClient',
    'curlClient',
    'lineClient',
    'redisClient',
    'predisClient',
    'pdoMysqlClient',
    'mysqliClient',
    'pdoPgsqlClient',
    'pgsqlClient',
    'pooledPdoMysqlClient',
    'pooledMysqliClient',
    'pooledPdoPgsqlClient',
];

const STALL_SECONDS = 0.06;

/** Fewer than a client's callers, so that they both overlap and share. */
const POOL_SIZE = 2;

function pause(): void
{
    Scheduler::current()->sleep(0.004);
}

function lockNumber(string $token): int
{
    return hexdec(substr(md5($token), 0, 12));
}

/** Only this worker changes it. */
function watchedKey(): string
{
    return 'soak:' . getmypid();
}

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
    $flags = STREAM_CLIENT_CONNECT | ($persistent ? STREAM_CLIENT_PERSISTENT : 0);
    $open = static fn(string $name) => stream_socket_client("tcp://127.0.0.1:{$_GET['port']}/{$name}", flags: $flags);
    $ask = static function (mixed $stream, string $token, Treatment $treatment): string|false {
        $isSent = @fwrite($stream, serverPath($token, $treatment) . "\n");
        if ($treatment === Treatment::Pause) {
            pause();
        }
        $line = $isSent ? @fgets($stream) : false;

        return $line === false ? false : rtrim($line);
    };
    // A task that waits for something else gives up a shared socket, so those who pause take turns on another.
    [$shared, $pausing] = [$open('shared'), new Scheduler\Semaphore()];

    return static fn(string $token, Treatment $treatment) => match ($treatment) {
        Treatment::Pause => $pausing->with(static fn() => $ask($open('pausing'), $token, $treatment)),
        Treatment::Inspect => $ask($open('pausing'), (string) $ask($shared, $token, $treatment), $treatment),
        default => $ask($shared, $token, $treatment),
    };
}

function redisClient(bool $persistent): Closure
{
    $redis = new Redis();
    $redis->{$persistent ? 'pconnect' : 'connect'}('127.0.0.1', databasePort('redis'));
    // phpredis 5 gives only the last reply if it has to reconnect for a pipeline, as after a Reset.
    $last = static fn(mixed $replies) => is_array($replies) ? end($replies) : $replies;

    return static fn(string $token, Treatment $treatment) => match ($treatment) {
        Treatment::Answer => $redis->echo($token),
        Treatment::Pause => [$redis->watch(watchedKey()), pause(), $redis->multi(), pause()][2]->echo($token)->exec()[0]
            ?? false,
        Treatment::Lock => $last([$redis->pipeline()->echo($token), pause()][0]->exec()),
        Treatment::Inspect => [$redis->incr(watchedKey()), $redis->multi()->echo($token)->exec()][1][0] ?? false,
        Treatment::Transaction => $redis->multi()->setex('soak', 60, $token)->get('soak')->exec()[1] ?? false,
        Treatment::Stall => $last(
            $redis->pipeline()->rawCommand('BLPOP', 'nothing', STALL_SECONDS)->echo($token)->exec(),
        ),
        Treatment::Reset => $redis->rawCommand('CLIENT', 'KILL', 'ID', $redis->client('id'), 'SKIPME', 'no')
            ? $redis->echo($token)
            : false,
    };
}

function predisClient(bool $persistent): Closure
{
    loadLibrary('Predis');
    $redis = new Predis\Client(['port' => databasePort('redis'), 'persistent' => $persistent]);
    $transaction = static function (string $token, Closure $between) use ($redis): mixed {
        $redis->multi();
        $between();
        $redis->echo($token);

        return $redis->exec()[0] ?? false;
    };

    return static fn(string $token, Treatment $treatment) => match ($treatment) {
        Treatment::Pause => [$redis->watch(watchedKey()), pause(), $transaction($token, pause(...))][2],
        Treatment::Inspect => [$redis->incr(watchedKey()), $transaction($token, static fn() => null)][1],
        Treatment::Stall => $redis->pipeline()->blpop('nothing', STALL_SECONDS)->echo($token)->execute()[1],
        default => $redis->echo($token),
    };
}

/**
 * @param Closure(string): mixed $query Returns the first column of the first row.
 * @param array{begin: Closure, commit: Closure, isIdle: Closure, pausing: Closure} $calls The last is like $query.
 */
function sqlClient(string $driver, Closure $query, array $calls): Closure
{
    ['begin' => $begin, 'commit' => $commit, 'isIdle' => $isIdle, 'pausing' => $pausing] = $calls;
    [$lock, $unlock] = $driver === 'mysql'
        ? ["SELECT GET_LOCK('%d', 0)", "SELECT '%2\$s', RELEASE_LOCK('%1\$d')"]
        : ['SELECT pg_try_advisory_lock(%d)', "SELECT '%2\$s', pg_advisory_unlock(%1\$d)"];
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
    $running = $driver === 'mysql'
        ? 'information_schema.processlist WHERE info'
        : "pg_stat_activity WHERE state = 'active' AND query";
    $cancel = static function (string $token) use ($query, $sleep, $running): mixed {
        $slow = "SELECT {$sleep}(2), " . lockNumber($token);
        try {
            return Scheduler::current()->timeout(0.003, static fn() => $query($slow));
        } catch (Scheduler\TimeoutException) {
            return $query("SELECT '{$token}' WHERE NOT EXISTS (SELECT 1 FROM {$running} = '{$slow}')");
        }
    };

    return static fn(string $token, Treatment $treatment) => match ($treatment) {
        Treatment::Cancel => $cancel($token),
        Treatment::Answer => $query("SELECT '{$token}'"),
        Treatment::Transaction => $transaction($token),
        Treatment::Stall => $query("SELECT '{$token}', {$sleep}(" . STALL_SECONDS . ')'),
        Treatment::Reset => $query($kill),
        Treatment::Pause => $pausing("SELECT '{$token}'"),
        Treatment::Lock => [
            $query(sprintf($lock, lockNumber($token))),
            pause(),
            $query(sprintf($unlock, lockNumber($token), $token)),
        ][2],
        Treatment::Inspect => $isIdle() ? $query("SELECT '{$token}'") : false,
    };
}

/** @param int $max Above 1, the connection has a pool behind it. */
function connectSql(Closure $connect, int $max): PDO|mysqli
{
    $connection = $connect();
    $max > 1 && Scheduler\Pool::behind($connection, $connect, $max);

    return $connection;
}

function pdoClient(string $driver, bool $persistent, int $max = 1): Closure
{
    $pdo = connectSql(static fn() => @connectPdo($driver, [PDO::ATTR_PERSISTENT => $persistent]), $max);

    $query = static fn(string $sql) => @$pdo->query($sql)->fetchColumn();

    return sqlClient($driver, $query, [
        'begin' => $pdo->beginTransaction(...),
        'commit' => $pdo->commit(...),
        'isIdle' => static fn(): bool => $query('SELECT 1') && !$pdo->inTransaction(),
        'pausing' => static fn(string $sql) => [@$pdo->query($sql), pause()][0]->fetchColumn(),
    ]);
}

function pdoMysqlClient(bool $persistent): Closure
{
    return pdoClient('mysql', $persistent);
}

function pdoPgsqlClient(bool $persistent): Closure
{
    return pdoClient('pgsql', $persistent);
}

function pooledPdoMysqlClient(bool $persistent): Closure
{
    return pdoClient('mysql', $persistent, POOL_SIZE);
}

function pooledPdoPgsqlClient(bool $persistent): Closure
{
    return pdoClient('pgsql', $persistent, POOL_SIZE);
}

function pooledMysqliClient(bool $persistent): Closure
{
    return mysqliClient($persistent, POOL_SIZE);
}

function mysqliClient(bool $persistent, int $max = 1): Closure
{
    $mysqli = connectSql(static fn() => @connectMysqli($persistent ? 'p:127.0.0.1' : '127.0.0.1'), $max);

    $query = static fn(string $sql) => @$mysqli->query($sql)->fetch_column();
    $unbuffered = static fn(string $sql) => [@$mysqli->query($sql, MYSQLI_USE_RESULT), pause()][0]->fetch_column();
    $asynchronous = static fn(string $sql) => [
        @$mysqli->query($sql, MYSQLI_ASYNC),
        pause(),
        @$mysqli->reap_async_query(),
    ][2]->fetch_column();

    return sqlClient('mysql', $query, [
        'begin' => $mysqli->begin_transaction(...),
        'commit' => $mysqli->commit(...),
        'isIdle' => static fn(): bool => !$query('SELECT @@in_transaction'),
        // A task that has changed its session is on a sibling, which takes no asynchronous query.
        'pausing' => $max > 1 ? $unbuffered : $asynchronous,
    ]);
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

    $pausing = static function (string $sql) use ($connection): mixed {
        @pg_send_query($connection, $sql) || throw new RuntimeException(pg_last_error($connection));
        pause();
        [$result] = [pg_get_result($connection), pg_get_result($connection)];

        return @pg_fetch_row($result)[0] ?? false;
    };

    return sqlClient('pgsql', $query, [
        'begin' => static fn() => $query('BEGIN'),
        'commit' => static fn() => $query('COMMIT'),
        'isIdle' => static fn(): bool => pg_transaction_status($connection) === PGSQL_TRANSACTION_IDLE,
        'pausing' => $pausing,
    ]);
}

/** Whether nobody holds the token's lock. A server takes a moment to notice that a connection has closed. */
function isLockFree(string $client, string $token): bool
{
    static $observers = [];
    $driver = stripos($client, 'mysql') === false ? 'pgsql' : 'mysql';
    $observers[$driver] ??= connectPdo($driver, [PDO::ATTR_PERSISTENT => 'observer']);
    $probe = $driver === 'mysql' ? "SELECT IS_FREE_LOCK('%d')" : 'SELECT pg_try_advisory_xact_lock(%d)';
    for ($attempt = 0; $attempt < 500; $attempt++) {
        if ($observers[$driver]->query(sprintf($probe, lockNumber($token)))->fetchColumn()) {
            return true;
        }
        usleep(10_000);
    }

    return false;
}
