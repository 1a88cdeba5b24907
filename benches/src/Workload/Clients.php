<?php

declare(strict_types=1);

namespace Bench\Workload;

use Bench\Contender\Pools;
use Bench\Contender\Tasks;
use Closure;
use PDO;

/** Stock clients under each contender's hooks. */
final class Clients
{
    /** @return array<string, float> */
    public static function curl(Tasks $contender, string $url, int $tasks): array
    {
        return self::time($contender, $tasks, 1, static fn(): int => (int) self::fetch($url));
    }

    /** One curl_exec() of the slow server. Says whether the reply was right. */
    public static function fetch(string $url): bool
    {
        $curl = curl_init($url);
        curl_setopt_array($curl, [CURLOPT_RETURNTRANSFER => true, CURLOPT_PROXY => '']);
        return curl_exec($curl) === SlowServer::BODY;
    }

    /** @return array<string, float> Each task has its own connection. */
    public static function redis(Tasks $contender, int $tasks, int $each): array
    {
        return self::time($contender, $tasks, $each, static function () use ($each): int {
            [$redis, $sum] = [connectRedis(), 0];
            $redis->set('one', '1');
            for ($i = 0; $i < $each; $i++) {
                $sum += (int) $redis->get('one');
            }
            return $sum;
        });
    }

    /** @return array<string, float> */
    public static function pooledQueries(Pools $contender, int $tasks, int $each, int $connections): array
    {
        $lend = $contender->lender(static fn(): PDO => connectPdo('mysql'), $connections);
        $query = static fn(PDO $pdo): int => (int) $pdo->query('SELECT 1')->fetchColumn();
        return self::time($contender, $tasks, $each, static function () use ($lend, $query, $each): int {
            $sum = 0;
            for ($i = 0; $i < $each; $i++) {
                $sum += $lend($query);
            }
            return $sum;
        });
    }

    /**
     * @param Closure(): int $task Returns how many of its calls got the right reply.
     * @return array<string, float>
     */
    private static function time(Tasks $contender, int $tasks, int $each, Closure $task): array
    {
        return Meter::time($tasks * $each, static function () use ($contender, $tasks, $task): int {
            $replies = [];
            $contender->together($tasks, static function () use ($task, &$replies): void {
                $replies[] = $task();
            });
            return array_sum($replies);
        });
    }
}
