<?php

declare(strict_types=1);

namespace Bench\Workload;

use PDO;
use Redis;
use RuntimeException;

/** Connections to the servers that scripts/bench starts. */
final class Databases
{
    public const HOST = '127.0.0.1';
    /** The database, its user and their password. */
    public const NAME = 'test';

    /** @param 'redis'|'mysql'|'pgsql' $server */
    public static function port(string $server): int
    {
        $port = getenv('TEST_' . strtoupper($server) . '_PORT');
        return $port === false ? throw new RuntimeException("no {$server} server") : (int) $port;
    }

    public static function redis(): Redis
    {
        $redis = new Redis();
        $redis->connect(self::HOST, self::port('redis'));
        return $redis;
    }

    /** @param 'mysql'|'pgsql' $driver */
    public static function pdo(string $driver): PDO
    {
        $address = sprintf('%s:host=%s;port=%d;dbname=%s', $driver, self::HOST, self::port($driver), self::NAME);
        return new PDO($address, self::NAME, self::NAME);
    }
}
