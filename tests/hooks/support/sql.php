<?php

declare(strict_types=1);

/** One connection through any of the SQL extensions, so that one test covers them all. */
final class SqlClient
{
    /** @param 'mysql'|'pgsql' $server */
    public function __construct(
        public readonly string $server,
        public readonly PDO|mysqli|PgSql\Connection $link,
    ) {}

    public function latch(): SqlLatch
    {
        return $this->server === 'mysql' ? new MysqlLatch() : new PgsqlLatch();
    }

    public function run(string $sql): mixed
    {
        return $this->link instanceof PgSql\Connection ? pg_query($this->link, $sql) : $this->link->query($sql);
    }

    /** @return list<string> */
    public function column(string $sql): array
    {
        $result = $this->run($sql);

        return array_map(strval(...), match (true) {
            $result instanceof PDOStatement => $result->fetchAll(PDO::FETCH_COLUMN),
            $result instanceof mysqli_result => array_column($result->fetch_all(), 0),
            default => pg_fetch_all_columns($result),
        });
    }

    /** A new table with the columns id and name. */
    public function newTable(): string
    {
        $table = uniqueName();
        $this->run("CREATE TABLE {$table} (id SERIAL PRIMARY KEY, name TEXT)");

        return $table;
    }

    public function insert(string $table, string $name): void
    {
        $this->run("INSERT INTO {$table} (name) VALUES ('{$name}')");
    }

    /** @return list<string> */
    public function names(string $table): array
    {
        return $this->column("SELECT name FROM {$table} ORDER BY id");
    }
}

/**
 * A row of the contract for a way to run a query.
 *
 * @param class-string<SqlLatch> $latch
 * @param Closure(mixed, string): mixed $select Returns the value that the SQL selects.
 */
function sqlCall(string $latch, Closure $connect, Closure $select, ?Closure $close = null): BlockingCall
{
    return new BlockingCall(
        latch: static fn() => new $latch(),
        call: static fn(mixed $link, SqlLatch $latch, string $token) => $select($link, $latch->query("'{$token}'")),
        client: static fn() => $connect(),
        close: $close,
        shared: true,
    );
}
