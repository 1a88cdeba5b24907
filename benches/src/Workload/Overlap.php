<?php

declare(strict_types=1);

namespace Bench\Workload;

use Closure;
use GuzzleHttp\Client as Guzzle;
use mysqli;
use Predis\Client as Predis;
use Redis;
use Scheduler;

/** Several slow calls of one family at once, against one such call in plain PHP. */
final class Overlap
{
    public const FAMILIES = [
        'sleep',
        'tcp',
        'udp',
        'unix',
        'tls',
        'http',
        'https',
        'sockets',
        'curl',
        'guzzle',
        'soap',
        'ftp',
        'ftp-url',
        'phpredis',
        'redis-cluster',
        'redis-array',
        'predis',
        'memcached',
        'mysqli',
        'mysqli-poll',
        'pdo-mysql',
        'pgsql',
        'pdo-pgsql',
        'exec',
        'proc-open',
        'flock',
        'ldap',
    ];

    /**
     * @param array<string, string> $server The slow server's addresses.
     * @return array<string, float> Milliseconds for one call, and for all of them.
     */
    public static function compare(string $family, array $server, int $calls): array
    {
        stream_context_set_default(['ssl' => ['verify_peer' => false, 'verify_peer_name' => false]]);
        $prepare = static fn(): Closure => (
            Brokers::call($family) ?? self::network($family, $server) ?? self::database($family) ?? self::local($family)
        );
        $call = $prepare();
        $one = Meter::time(1, static fn(): int => (int) $call());
        $tasks = array_map($prepare, range(1, $calls));
        $all = Meter::time($calls, static fn(): int => count(array_filter((new Scheduler())->all($tasks))));
        return ['one' => $one['wall'], 'wall' => $all['wall']];
    }

    /**
     * @param array<string, string> $server
     * @return null|Closure(): bool One call, which says whether its reply was right.
     */
    private static function network(string $family, array $server): ?Closure
    {
        [$http, $https] = str_replace(['tcp:', 'tls:'], ['http:', 'https:'], [$server['tcp'], $server['tls']]);
        return match ($family) {
            'tcp', 'udp', 'unix', 'tls' => static function () use ($server, $family): bool {
                $stream = stream_socket_client($server[$family]);
                fwrite($stream, SlowServer::REQUEST);
                return fread($stream, 8192) === SlowServer::RESPONSE;
            },
            'http' => static fn(): bool => file_get_contents($http) === SlowServer::BODY,
            'https' => static fn(): bool => file_get_contents($https) === SlowServer::BODY,
            'sockets' => static function () use ($http): bool {
                $socket = socket_create(AF_INET, SOCK_STREAM, SOL_TCP);
                socket_connect($socket, '127.0.0.1', parse_url($http, PHP_URL_PORT));
                socket_write($socket, SlowServer::REQUEST);
                return socket_read($socket, 8192) === SlowServer::RESPONSE;
            },
            'curl' => static fn(): bool => Clients::fetch($http),
            'ldap' => static fn(): bool => ldap_bind(ldap_connect(str_replace('http:', 'ldap:', $http))),
            'guzzle' => self::guzzle($http),
            default => Web::call($family, $server) ?? Caches::call($family, $server),
        };
    }

    /** @return null|Closure(): bool One call, on a connection that is already open. */
    private static function database(string $family): ?Closure
    {
        $delay = SlowServer::DELAY;
        [$mysql, $pgsql] = ["SELECT SLEEP({$delay})", "SELECT pg_sleep({$delay})"];
        $on = static fn(object $connection, Closure $call): Closure => static fn(): bool => $call($connection);
        return match ($family) {
            'phpredis' => $on(
                self::punctualRedis(),
                static fn($redis) => $redis->rawCommand('BLPOP', 'none', $delay) === [],
            ),
            'predis' => $on(self::predis(), static fn($predis) => $predis->blpop('none', $delay) === null),
            'mysqli' => $on(connectMysqli(), static fn($mysqli) => $mysqli->query($mysql)->num_rows === 1),
            'mysqli-poll' => $on(connectMysqli(), static function (mysqli $mysqli) use ($mysql): bool {
                $mysqli->query($mysql, MYSQLI_ASYNC);
                [$read, $error, $reject] = [[$mysqli], [], []];
                return mysqli_poll($read, $error, $reject, 60) === 1 && $mysqli->reap_async_query()->num_rows === 1;
            }),
            'pgsql' => $on(connectPgsql(), static fn($connection) => pg_num_rows(pg_query($connection, $pgsql)) === 1),
            'pdo-mysql' => $on(connectPdo('mysql'), static fn($pdo) => $pdo->query($mysql)->rowCount() === 1),
            'pdo-pgsql' => $on(connectPdo('pgsql'), static fn($pdo) => $pdo->query($pgsql)->rowCount() === 1),
            default => null,
        };
    }

    /** @return Closure(): bool */
    private static function local(string $family): Closure
    {
        $delay = SlowServer::DELAY;
        return match ($family) {
            'sleep' => static fn(): bool => time_nanosleep(0, (int) ($delay * 1e9)) === true,
            'exec' => static fn(): bool => exec("sleep {$delay}; echo ok") === 'ok',
            'proc-open' => static fn(): bool => proc_close(proc_open(['sleep', (string) $delay], [], $_)) === 0,
            'flock' => static function () use ($delay): bool {
                $file = tmpfile();
                $path = escapeshellarg(stream_get_meta_data($file)['uri']);
                $holder = popen("flock {$path} -c 'echo; exec sleep {$delay}'", 'r');
                return fgets($holder) === "\n" && flock($file, LOCK_EX) && pclose($holder) === 0;
            },
        };
    }

    /** @return Closure(): bool */
    private static function guzzle(string $url): Closure
    {
        loadLibrary('GuzzleHttp');
        $guzzle = new Guzzle(['proxy' => '']);
        return static fn(): bool => (string) $guzzle->get($url)->getBody() === SlowServer::BODY;
    }

    /** Redis notices that a BLPOP has timed out only at its next tick. */
    public static function punctualRedis(): Redis
    {
        $redis = connectRedis();
        $redis->config('SET', 'hz', '500');
        return $redis;
    }

    private static function predis(): Predis
    {
        loadLibrary('Predis');
        self::punctualRedis();
        $predis = new Predis(['host' => '127.0.0.1', 'port' => databasePort('redis')]);
        $predis->connect();
        return $predis;
    }
}
