<?php

declare(strict_types=1);

namespace Bench\Workload;

use Closure;
use RuntimeException;
use Scheduler;
use Scheduler\TimeoutException;

/** A 10 s query under a 50 ms deadline, on a connection that other tasks are waiting for. */
final class Deadline
{
    public const FAMILIES = [
        'mysqli',
        'pdo-mysql',
        'pdo-mysql-tls',
        'pgsql',
        'pdo-pgsql',
        'pdo-pgsql-tls',
        'pgbouncer',
    ];

    private const SECONDS = 0.05;
    private const OTHERS = 7;

    /** @return array<string, float> Milliseconds from the deadline until the task, and the server's query, had ended. */
    public static function overrun(string $family): array
    {
        [$query, $observe] = [self::connect($family), self::connect($family)];
        $name = uniqueName();
        [$slow, $running] = str_contains($family, 'mysql')
            ? ["SELECT SLEEP(10) {$name}", 'information_schema.processlist WHERE info']
            : ["SELECT pg_sleep(10) {$name}", "pg_stat_activity WHERE state = 'active' AND query"];
        $isRunning = static fn(): bool => $observe("SELECT COUNT(*) FROM {$running} = '{$slow}'") > 0;

        $scheduler = new Scheduler();
        $deadline = $scheduler->now() + self::SECONDS;
        $late = static fn(): float => ($scheduler->now() - $deadline) * 1000;
        $cut = static function () use ($scheduler, $query, $slow, $late): float {
            try {
                $scheduler->timeout(self::SECONDS, static fn(): int => $query($slow));
            } catch (TimeoutException) {
                return $late();
            }
            throw new RuntimeException('the query was not cut');
        };
        $watch = static function () use ($scheduler, $isRunning, $late): float {
            $scheduler->sleep(self::SECONDS / 2);
            Meter::expect(1, (int) $isRunning(), 'slow queries running');
            while ($isRunning()) {
                $scheduler->sleep(0.001);
            }
            return $late();
        };
        $others = array_fill(0, self::OTHERS, static fn(): int => $query('SELECT 1'));
        $results = $scheduler->all([$cut, $watch, ...$others]);
        Meter::expect(self::OTHERS, (int) array_sum(array_slice($results, 2)), 'other tasks answered');
        return ['task ends' => $results[0], 'query ends' => $results[1]];
    }

    /** @return Closure(string): int Gives the first value that a query selects. */
    private static function connect(string $family): Closure
    {
        if ($family === 'pgsql' || $family === 'pgbouncer') {
            $link = pg_connect(pgsqlSettings($family), PGSQL_CONNECT_FORCE_NEW);
            return static fn(string $sql): int => (int) pg_fetch_result(pg_query($link, $sql), 0, 0);
        }
        $link = match ($family) {
            'mysqli' => connectMysqli(),
            'pdo-mysql' => connectPdo('mysql'),
            'pdo-pgsql' => connectPdo('pgsql'),
            'pdo-mysql-tls' => connectSecurePdo('mysql'),
            'pdo-pgsql-tls' => connectSecurePdo('pgsql_tls'),
        };
        return static fn(string $sql): int => (int) current(iterator_to_array($link->query($sql))[0]);
    }
}
