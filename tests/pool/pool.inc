<?php

// One way to drive each client that can have a pool, so that a test states its promise once.

declare(strict_types=1);

require_once __DIR__ . '/../support/core.php';
require_once __DIR__ . '/../support/databases.php';

use Scheduler\Pool;

final class Database
{
    public const CLIENTS = ['mysql', 'mysql native', 'pgsql', 'pgsql emulated', 'mysqli'];

    public readonly bool $isMysql;
    public PDO|mysqli $connection;
    public Pool $pool;
    /** How often $create has run. */
    public int $created = 0;
    /** A connection of its own, with no pool. */
    public readonly PDO $admin;
    public readonly string $table;
    private readonly string $gate;

    public function __construct(public readonly string $client)
    {
        $this->isMysql = str_starts_with($client, 'mysql');
        $this->admin = connectPdo($this->isMysql ? 'mysql' : 'pgsql');
        [$this->table, $this->gate] = [uniqueName(), uniqueName()];
        $this->admin->exec("CREATE TABLE {$this->table} (id SERIAL PRIMARY KEY, name VARCHAR(50))");
        $this->admin->exec("CREATE TABLE {$this->gate} (id INT)");
        $this->admin->exec("INSERT INTO {$this->gate} VALUES (1)");
    }

    public function connect(array $options = []): PDO|mysqli
    {
        $options[PDO::ATTR_EMULATE_PREPARES] = in_array($this->client, ['mysql', 'pgsql emulated'], true);

        return $this->client === 'mysqli' ? connectMysqli() : connectPdo($this->isMysql ? 'mysql' : 'pgsql', $options);
    }

    /** Makes a new connection with a pool, and gives the original's id. */
    public function pooled(int $max, ?Closure $create = null): int
    {
        [$this->connection, $this->created] = [$this->connect(), 0];
        $this->pool = Pool::behind($this->connection, function () use ($create) {
            $this->created++;

            return ($create ?? $this->connect(...))();
        }, $max);

        return $this->id();
    }

    public function drop(): void
    {
        unset($this->connection, $this->pool);
        gc_collect_cycles();
        $this->admin->exec("DROP TABLE {$this->table}, {$this->gate}");
    }

    public function run(string $sql): void
    {
        $this->connection->query($sql);
    }

    public function column(string $sql): array
    {
        $result = $this->connection->query($sql);

        return $result instanceof PDOStatement ? $result->fetchAll(PDO::FETCH_COLUMN) : array_column($result->fetch_all(), 0);
    }

    public function value(string $sql): ?string
    {
        $value = $this->column($sql)[0] ?? null;

        return $value === null ? null : (string) $value;
    }

    /** The first column of an executed statement. */
    public function rows(PDOStatement|mysqli_stmt $statement): array
    {
        $rows = $statement instanceof PDOStatement ? $statement->fetchAll(PDO::FETCH_NUM) : $statement->get_result()->fetch_all();

        return array_map(strval(...), array_column($rows, 0));
    }

    public function begin(): void
    {
        $this->connection instanceof PDO ? $this->connection->beginTransaction() : $this->connection->begin_transaction();
    }

    public function insert(string $name): void
    {
        $this->run("INSERT INTO {$this->table} (name) VALUES ('{$name}')");
    }

    public function insertId(): int
    {
        return (int) ($this->connection instanceof PDO ? $this->connection->lastInsertId() : $this->connection->insert_id);
    }

    /** What is committed. It also empties the table. */
    public function takeNames(): array
    {
        $names = $this->admin->query("SELECT name FROM {$this->table} ORDER BY name")->fetchAll(PDO::FETCH_COLUMN);
        $this->admin->exec("DELETE FROM {$this->table}");

        return $names;
    }

    public function idSql(): string
    {
        return $this->isMysql ? 'CONNECTION_ID()' : 'pg_backend_pid()';
    }

    public function id(): int
    {
        return (int) $this->value("SELECT {$this->idSql()}");
    }

    public function setVariable(string $value): void
    {
        $this->run($this->isMysql ? "SET @mark = '{$value}'" : "SET test.mark = '{$value}'");
    }

    public function variableSql(): string
    {
        return $this->isMysql ? '@mark' : "NULLIF(current_setting('test.mark', true), '')";
    }

    public function variable(): ?string
    {
        return $this->value("SELECT {$this->variableSql()}");
    }

    /** A query that does not return before {@see together()} has seen them all arrive. */
    public function meetingSql(?string $expression = null): string
    {
        $schema = $this->isMysql ? 'test' : 'public';

        return 'SELECT ' . ($expression ?? $this->idSql()) . " FROM {$schema}.{$this->gate}";
    }

    public function meet(?string $expression = null): ?string
    {
        return $this->value($this->meetingSql($expression));
    }

    /** Runs the jobs as tasks, and lets their meeting queries return once $count are on the server at the same time. */
    public function together(array $jobs, ?int $count = null, ?Closure $meanwhile = null): array
    {
        $this->admin->exec($this->isMysql ? "LOCK TABLES {$this->gate} WRITE" : "BEGIN; LOCK TABLE {$this->gate}");
        $waiting = $this->isMysql
            ? "SELECT COUNT(*) FROM information_schema.processlist WHERE state LIKE 'Waiting%' AND info LIKE '%{$this->gate}%'"
            : "SELECT COUNT(*) FROM pg_locks WHERE NOT granted AND relation = '{$this->gate}'::regclass";
        $release = function () use ($waiting, $count, $jobs, $meanwhile) {
            try {
                waitUntil(fn () => $this->admin->query($waiting)->fetchColumn() >= ($count ?? count($jobs)));
                $meanwhile && $meanwhile();
            } finally {
                $this->admin->exec($this->isMysql ? 'UNLOCK TABLES' : 'COMMIT');
            }
        };
        $releaser = (new Scheduler())->spawn($release);
        try {
            return (new Scheduler())->all($jobs);
        } finally {
            $releaser->await();
        }
    }

    /** What the expression gives on each of $count connections at once. */
    public function onEach(int $count, ?string $expression = null): array
    {
        return $this->together(array_fill(0, $count, fn () => $this->meet($expression)));
    }

    /** Runs the job in a task that cannot have the original, which another is using. */
    public function onSibling(Closure $job): mixed
    {
        $result = null;
        $this->together([$this->meet(...)], meanwhile: function () use ($job, &$result) {
            $result = (new Scheduler())->spawn($job)->await();
        });

        return $result;
    }

    public function isAlive(int|string $id): bool
    {
        $sessions = $this->isMysql ? 'information_schema.processlist WHERE id' : 'pg_stat_activity WHERE pid';
        $this->isMysql || $this->admin->query('SELECT pg_stat_clear_snapshot()');

        return $this->admin->query("SELECT COUNT(*) FROM {$sessions} = {$id}")->fetchColumn() > 0;
    }

    public function awaitEnd(int|string ...$ids): bool
    {
        return waitUntil(fn () => !array_filter($ids, $this->isAlive(...)));
    }

    public function kill(int|string ...$ids): void
    {
        foreach ($ids as $id) {
            $this->admin->query($this->isMysql ? "KILL {$id}" : "SELECT pg_terminate_backend({$id})");
        }
        $this->awaitEnd(...$ids);
        // PostgreSQL's process leaves the list before it closes its socket.
        $this->isMysql || waitUntil(fn () => !array_filter($ids, fn ($id) => @scandir("/proc/{$id}")));
    }
}

/** The limit only keeps a failing test from hanging. */
function waitUntil(Closure $condition): bool
{
    for ($start = hrtime(true); !$condition(); usleep(1000)) {
        if (hrtime(true) - $start > 20e9) {
            throw new Failure('waited in vain');
        }
    }

    return true;
}

function distinct(array $values): int
{
    return count(array_unique($values));
}

/** What a query's outcome is in any client's words. */
function fails(Closure $call): bool
{
    try {
        $call();
    } catch (PDOException|mysqli_sql_exception) {
        return true;
    }

    return false;
}

/** Prints what the first client prints, and then what any other prints differently. */
function forEachClient(Closure $test, array $clients = Database::CLIENTS): void
{
    $expected = null;
    $isLoaded = fn (string $client) => extension_loaded($client === 'mysqli' ? $client : 'pdo_' . strtok($client, ' '));
    foreach (array_filter($clients, $isLoaded) as $client) {
        $database = new Database($client);
        ob_start();
        try {
            $test($database, new Scheduler());
        } catch (Throwable $error) {
            echo $error, "\n";
        }
        $output = ob_get_clean();
        echo $expected === null ? $output : ($output === $expected ? '' : "== {$client} differs\n{$output}");
        $expected ??= $output;
        $database->drop();
    }
}

/** The lines that the call logs. */
function logged(Closure $call): array
{
    $before = ini_set('error_log', $path = tempnam(sys_get_temp_dir(), 'log'));
    try {
        $call();

        return file($path, FILE_IGNORE_NEW_LINES);
    } finally {
        ini_set('error_log', $before);
        unlink($path);
    }
}
