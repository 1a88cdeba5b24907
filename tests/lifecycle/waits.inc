<?php

// Blocking calls that never end by themselves. They are set up outside tasks, so that a task parks at once.

declare(strict_types=1);

require_once __DIR__ . '/../support/core.php';
require_once __DIR__ . '/../support/databases.php';
require_once __DIR__ . '/../support/tls.php';

/** @return array<string, Closure> */
function waitsOfFamily(string $family, Scheduler $scheduler): array
{
    return match ($family) {
        'api' => endlessWaits($scheduler),
        'hooked' => [...sleepWaits(), ...streamWaits(), ...networkWaits(), ...processWaits()],
        'redis' => redisWaits(),
        'mysql' => mysqlWaits(),
        'pgsql' => pgsqlWaits(),
    };
}

function sleepWaits(): array
{
    return [
        'sleep' => static fn() => sleep(3600),
        'usleep' => static fn() => usleep(2_000_000_000),
        'time_nanosleep' => static fn() => time_nanosleep(3600, 0),
        'time_sleep_until' => static fn() => time_sleep_until(time() + 3600),
    ];
}

/** Waits on one end of a pair, and keeps the other end open meanwhile. */
function onPair(array $pair, Closure $wait): Closure
{
    stream_set_blocking($pair[0], true);

    return static fn() => $wait($pair[0]);
}

function streamWaits(): array
{
    $full = socketPair();
    fillSendBuffer($full[0]);
    $datagrams = stream_socket_server('udp://127.0.0.1:0', flags: STREAM_SERVER_BIND);
    $sockets = [];
    socket_create_pair(AF_UNIX, SOCK_STREAM, 0, $sockets);

    return [
        'fread' => onPair(tcpPair(), static fn($stream) => fread($stream, 1)),
        'fgets over TLS' => onPair(tlsPair(), fgets(...)),
        'fwrite' => onPair($full, static fn($stream) => fwrite($stream, str_repeat('x', 65_536))),
        'stream_get_contents' => onPair(socketPair(), stream_get_contents(...)),
        'stream_select' => onPair(socketPair(), static function ($stream): void {
            [$read, $none] = [[$stream], null];
            stream_select($read, $none, $none, null);
        }),
        'stream_socket_recvfrom' => static fn() => stream_socket_recvfrom($datagrams, 1),
        'socket_read' => static fn() => socket_read($sockets[0], 1),
    ];
}

/** Waits on a listener that never accepts. The kernel still completes as many connections as the backlog holds. */
function onSilentServer(Closure $wait, int $backlog = 8): Closure
{
    $context = stream_context_create(['socket' => ['backlog' => $backlog]]);
    $listener = stream_socket_server('tcp://127.0.0.1:0', context: $context);

    return static fn() => $wait(stream_socket_get_name($listener, false), $listener);
}

function networkWaits(): array
{
    return [
        'accept' => onSilentServer(static fn(string $_, $listener) => stream_socket_accept($listener, 3600)),
        'connect' => onSilentServer(static function (string $address): void {
            for ($connections = []; count($connections) < 8;) {
                $connections[] = stream_socket_client("tcp://{$address}", timeout: 3600);
            }
        }, backlog: 0),
        'TLS handshake' => onSilentServer(static fn(string $address) => stream_socket_client("tls://{$address}")),
        'http://' => onSilentServer(static fn(string $address) => file_get_contents("http://{$address}/")),
        'curl_exec' => onSilentServer(static fn(string $address) => curl_exec(curl_init("http://{$address}/"))),
        'curl_multi_select' => onSilentServer(static function (string $address): void {
            $multi = curl_multi_init();
            curl_multi_add_handle($multi, curl_init("http://{$address}/"));
            for ($running = 1; $running > 0; curl_multi_exec($multi, $running)) {
                curl_multi_select($multi, 3600);
            }
        }),
    ];
}

/** Each child waits for a lock of this process, so none outlives it. */
function processWaits(): array
{
    $path = get_included_files()[0];
    $lock = fopen($path, 're');
    flock($lock, LOCK_SH);
    $command = 'exec flock ' . escapeshellarg($path) . ' true 2>/dev/null';
    $pipes = [];
    $start = static fn() => proc_open($command, [1 => ['file', '/dev/null', 'w']], $pipes);
    $cat = proc_open(['cat'], [['pipe', 'r'], ['pipe', 'w'], ['file', '/dev/null', 'w']], $pipes);
    $whileLocked = static fn(Closure $wait): Closure => static fn() => $wait($lock);

    return array_map($whileLocked, [
        'flock' => static fn() => flock(fopen($path, 're'), LOCK_EX),
        'exec' => static fn() => exec($command),
        'pclose' => static fn() => pclose(popen($command, 'r')),
        'proc_close' => static fn() => proc_close($start()),
        'process pipe' => static fn() => [fgets($pipes[1]), $cat],
    ]);
}

/** The first task parks in the call, and the second waits for its turn on the connection. */
function twoCallers(string $name, Closure $call): array
{
    return [$name => $call, "turn after {$name}" => $call];
}

function redisWaits(): array
{
    [$redis, $pipelined] = [connectRedis(), connectRedis()];

    return [
        ...twoCallers('blPop', static fn() => $redis->blPop([uniqueName()], 0)),
        ...twoCallers('pipeline', static fn() => $pipelined->pipeline()->blPop([uniqueName()], 0)->exec()),
        'login' => onSilentServer(static function (string $address): void {
            $redis = new Redis();
            $redis->connect('127.0.0.1', parse_url($address, PHP_URL_PORT));
            $redis->auth('test');
        }),
    ];
}

function pdoWaits(string $driver, string $slowQuery): array
{
    [$pdo, $inTransaction] = [connectPdo($driver), connectPdo($driver)];
    $statement = connectPdo($driver)->prepare($slowQuery);

    return [
        ...twoCallers('PDO::query', static fn() => $pdo->query($slowQuery)),
        ...twoCallers('transaction', static fn() => [
            $inTransaction->beginTransaction(),
            error_log('began: a transaction'),
            sleep(3600),
        ]),
        'PDOStatement::execute' => $statement->execute(...),
        'new PDO' => onSilentServer(static function (string $address) use ($driver): void {
            new PDO("{$driver}:host=127.0.0.1;port=" . parse_url($address, PHP_URL_PORT), 'test', 'test', [
                PDO::ATTR_TIMEOUT => 3600,
            ]);
        }),
    ];
}

function mysqlWaits(): array
{
    $mysqli = connectMysqli();

    return [
        ...pdoWaits('mysql', 'SELECT SLEEP(200)'),
        ...twoCallers('mysqli::query', static fn() => $mysqli->query('SELECT SLEEP(200)')),
    ];
}

function pgsqlWaits(): array
{
    $connection = connectPgsql();

    return [
        ...pdoWaits('pgsql', 'SELECT pg_sleep(200)'),
        ...twoCallers('pg_query', static fn() => pg_query($connection, 'SELECT pg_sleep(200)')),
    ];
}
