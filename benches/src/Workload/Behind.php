<?php

declare(strict_types=1);

namespace Bench\Workload;

use Closure;
use mysqli;
use PDO;
use Scheduler;
use Scheduler\Pool;

/** Queries on one object that has a pool behind it. Each sample begins with no sibling open. */
final class Behind
{
    public const CLIENTS = ['pdo-mysql', 'pdo-pgsql', 'mysqli'];
    private const TASKS = 8;
    private const ROWS = 100;

    /** @return array<string, float> Milliseconds for one slow query, and for one in each task. */
    public static function slowQueries(string $client): array
    {
        $connection = self::connect($client, pooled: true);
        $sql = $client === 'pdo-pgsql' ? 'SELECT pg_sleep(0.1)' : 'SELECT SLEEP(0.1)';
        $query = static fn(): int => (int) ($connection->query($sql) !== false);
        return ['one' => Meter::time(1, $query)['wall'], 'wall' => self::inTasks(self::TASKS, 1, $query)['wall']];
    }

    /** @return array<string, float> Reads by primary key, each prepared, bound and executed as a framework does. */
    public static function quickReads(string $client, bool $pooled, int $tasks, int $each): array
    {
        [$admin, $table] = [self::connect($client, pooled: false), uniqueName()];
        $admin->query("CREATE TABLE {$table} (id INT PRIMARY KEY)");
        $admin->query("INSERT INTO {$table} VALUES (" . implode('), (', range(1, self::ROWS)) . ')');
        $connection = self::connect($client, $pooled);
        $sample = self::inTasks($tasks, $each, static function () use ($connection, $table, $each): int {
            $right = 0;
            for ($i = 0; $i < $each; $i++) {
                $id = 1 + ($i % self::ROWS);
                $right += (int) (self::read($connection, "SELECT id FROM {$table} WHERE id = ?", $id) === $id);
            }
            return $right;
        });
        $admin->query("DROP TABLE {$table}");
        return $sample;
    }

    private static function read(PDO|mysqli $connection, string $sql, int $id): int
    {
        $statement = $connection->prepare($sql);
        $connection instanceof PDO ? $statement->bindValue(1, $id, PDO::PARAM_INT) : $statement->bind_param('i', $id);
        $statement->execute();
        return (int) (
            $connection instanceof PDO ? $statement->fetchColumn() : $statement->get_result()->fetch_column()
        );
    }

    private static function connect(string $client, bool $pooled): PDO|mysqli
    {
        $create = static fn(): PDO|mysqli => $client === 'mysqli' ? connectMysqli() : connectPdo(substr($client, 4));
        $connection = $create();
        if ($pooled) {
            Pool::behind($connection, $create, self::TASKS);
        }
        return $connection;
    }

    /**
     * @param Closure(): int $task Returns how many of its queries got the right reply.
     * @return array<string, float>
     */
    private static function inTasks(int $tasks, int $each, Closure $task): array
    {
        $all = static fn(): int => array_sum((new Scheduler())->all(array_fill(0, $tasks, $task)));
        return Meter::time($tasks * $each, $all);
    }
}
