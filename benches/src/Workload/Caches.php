<?php

declare(strict_types=1);

namespace Bench\Workload;

use Closure;
use Memcached;
use RedisArray;
use RedisNodes;

/** One slow call of each client that spreads keys over servers. */
final class Caches
{
    /** Memcached has no command that waits, so the slow server gives this answer. */
    public const MEMCACHED_RESPONSE = "VALUE key 0 2\r\nok\r\nEND\r\n";

    private static ?RedisNodes $nodes = null;

    /**
     * @param array<string, string> $server
     * @return null|Closure(): bool One call, which says whether its reply was right.
     */
    public static function call(string $family, array $server): ?Closure
    {
        return match ($family) {
            'redis-cluster' => self::cluster(),
            'redis-array' => self::array(),
            'memcached' => static function () use ($server): bool {
                $client = new Memcached();
                $client->addServer('127.0.0.1', parse_url($server['memcached'], PHP_URL_PORT));
                return $client->get('key') === 'ok';
            },
            default => null,
        };
    }

    /** @return Closure(): bool */
    private static function cluster(): Closure
    {
        require_once __DIR__ . '/../../../tests/support/RedisNodes.php';
        $cluster = (self::$nodes ??= new RedisNodes())->connect();
        $key = uniqueName();
        return static fn(): bool => $cluster->rawCommand($key, 'BLPOP', $key, SlowServer::DELAY) === [];
    }

    /** @return Closure(): bool */
    private static function array(): Closure
    {
        Overlap::punctualRedis();
        $array = new RedisArray(['127.0.0.1:' . databasePort('redis')]);
        return static fn(): bool => $array->rawCommand('BLPOP', 'none', SlowServer::DELAY) === [];
    }
}
