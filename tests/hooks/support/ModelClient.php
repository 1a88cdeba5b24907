<?php

declare(strict_types=1);

use Scheduler\Pool;

/** The steps of {@see SessionModel} in each client's own words, on a new connection with a table of its own. */
final class ModelClient
{
    public readonly SqlClient $db;

    public readonly string $table;

    private readonly bool $isMysql;

    private readonly PDO|mysqli|PgSql\Connection $link;

    private readonly PDOStatement|mysqli_stmt|null $sharedInsert;

    /** @param int $max The size of a pool behind the connection. With 1 there is none. */
    public function __construct(string $client, int $max, bool $emulates)
    {
        $connect = static function () use ($client, $emulates): SqlClient {
            $db = SqlClient::connect($client);
            $db->link instanceof PDO && $db->link->setAttribute(PDO::ATTR_EMULATE_PREPARES, $emulates);
            // Otherwise MySQL locks the gaps between other tasks' rows.
            $db->run($db->server === 'mysql' ? 'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED' : 'SHOW ALL');
            $db->run($db->server === 'mysql' ? "SET @v = 'set-up'" : "SET model.v = 'set-up'");

            return $db;
        };
        [$this->db, $this->table] = [$connect(), uniqueName()];
        [$this->link, $this->isMysql] = [$this->db->link, $this->db->server === 'mysql'];
        $this->db->run("CREATE TABLE {$this->table} (id SERIAL, name VARCHAR(20) PRIMARY KEY, updates INT DEFAULT 0)");
        if ($max > 1) {
            Pool::behind($this->link, static fn() => $connect()->link, $max);
        }
        $this->sharedInsert = $this->prepare("INSERT INTO {$this->table} (name) VALUES (?)");
    }

    private function prepare(string $sql): PDOStatement|mysqli_stmt|null
    {
        return $this->link instanceof PgSql\Connection ? null : $this->link->prepare($sql);
    }

    public function insert(string $name, bool $isShared): void
    {
        $isShared && $this->sharedInsert !== null
            ? $this->sharedInsert->execute([$name])
            : $this->db->insert($this->table, $name);
    }

    public function insertIdBySql(): string
    {
        return $this->db->column($this->isMysql ? 'SELECT LAST_INSERT_ID()' : 'SELECT lastval()')[0];
    }

    /** It pauses first, if the client has a call for the id. */
    public function insertId(Closure $pause): string
    {
        if ($this->link instanceof PgSql\Connection) {
            return $this->insertIdBySql();
        }
        $pause();

        return $this->link instanceof PDO ? $this->link->lastInsertId() : "{$this->link->insert_id}";
    }

    public function affectedRows(mixed $result): int
    {
        return match (true) {
            $result instanceof PDOStatement => $result->rowCount(),
            $result instanceof PgSql\Result => pg_affected_rows($result),
            default => $this->link->affected_rows,
        };
    }

    public function error(): string
    {
        return (string) match (true) {
            $this->link instanceof PDO => $this->link->errorInfo()[2],
            $this->link instanceof mysqli => $this->link->error,
            default => pg_last_error($this->link),
        };
    }

    /** @return array<string, array{string, int}> Each row's id, and how often it was updated. */
    public function rows(): array
    {
        $rows = [];
        foreach ($this->db->column("SELECT CONCAT(name, ' ', id, ' ', updates) FROM {$this->table}") as $row) {
            [$name, $id, $updates] = explode(' ', $row);
            $rows[$name] = [$id, (int) $updates];
        }
        ksort($rows);

        return $rows;
    }

    /** @return ?array{string, string} The row's id and the variable, with a pause between each two calls. */
    public function preparedRead(string $name, Closure $pause): ?array
    {
        $statement = $this->prepare("SELECT id, {$this->variableSql()} FROM {$this->table} WHERE name = ?");
        if ($statement === null) {
            return null;
        }
        $pause();
        $statement instanceof PDOStatement ? $statement->bindValue(1, $name) : $statement->bind_param('s', $name);
        $pause();
        $statement->execute();
        $result = $statement instanceof PDOStatement ? $statement : $statement->get_result();
        $pause();

        return array_map(
            strval(...),
            $result instanceof PDOStatement ? $result->fetch(PDO::FETCH_NUM) : $result->fetch_row(),
        );
    }

    private function variableSql(): string
    {
        return $this->isMysql ? '@v' : "current_setting('model.v')";
    }

    public function variable(): string
    {
        return $this->db->column("SELECT {$this->variableSql()}")[0];
    }

    public function setVariable(string $value, bool $inQuery = false): void
    {
        $ways = $this->isMysql
            ? ["SET @v = '%s'", "SELECT @v := '%s'"]
            : ["SET model.v = '%s'", "SELECT set_config('model.v', '%s', false)"];
        $this->db->run(sprintf($ways[(int) $inQuery], $value));
    }

    public function begin(bool $byCall): void
    {
        match (true) {
            $byCall && $this->link instanceof PDO => $this->link->beginTransaction(),
            $byCall && $this->link instanceof mysqli => $this->link->begin_transaction(),
            default => $this->db->run('BEGIN'),
        };
    }

    /** @param 'commit'|'rollback' $verb */
    public function end(string $verb, bool $byCall): void
    {
        $byCall && !$this->link instanceof PgSql\Connection ? $this->link->{$verb}() : $this->db->run($verb);
    }

    public function dropTemporary(string $table): void
    {
        $this->db->run($this->isMysql ? "DROP TEMPORARY TABLE {$table}" : "DROP TABLE {$table}");
    }

    public function sleep(float $seconds): void
    {
        $this->db->run($this->isMysql ? "SELECT SLEEP({$seconds})" : "SELECT pg_sleep({$seconds})");
    }
}
