<?php

declare(strict_types=1);

const SQL_CLIENTS = ['PDO MySQL', 'mysqli', 'PDO pgsql', 'pgsql'];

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

    /** @param 'PDO MySQL'|'mysqli'|'PDO pgsql'|'pgsql' $name */
    public static function connect(string $name, bool $persistent = false): self
    {
        return match ($name) {
            'PDO MySQL' => new self('mysql', connectPdo('mysql', [PDO::ATTR_PERSISTENT => $persistent])),
            'mysqli' => new self('mysql', connectMysqli($persistent ? 'p:127.0.0.1' : '127.0.0.1')),
            'PDO pgsql' => new self('pgsql', connectPdo('pgsql', [PDO::ATTR_PERSISTENT => $persistent])),
            'pgsql' => new self('pgsql', $persistent ? pg_pconnect(pgsqlSettings()) : connectPgsql()),
        };
    }

    /** The server's number for this connection, or the error of asking for it. */
    public function id(): string
    {
        set_error_handler(static fn(int $_, string $message) => throw new ErrorException($message));
        try {
            return $this->column($this->server === 'mysql' ? 'SELECT CONNECTION_ID()' : 'SELECT pg_backend_pid()')[0];
        } catch (Exception $error) {
            return $error->getMessage();
        } finally {
            restore_error_handler();
        }
    }

    /** The statement that takes a session lock. */
    public function locking(int|string $name): string
    {
        $name = is_int($name) ? "'{$name}'" : $name;

        return $this->server === 'mysql' ? "SELECT GET_LOCK({$name}, 0)" : "SELECT pg_try_advisory_lock({$name})";
    }

    public function unlocking(int $name): string
    {
        return $this->server === 'mysql' ? "SELECT RELEASE_LOCK('{$name}')" : "SELECT pg_advisory_unlock('{$name}')";
    }

    /** Whether any connection holds the lock. */
    public function isLocked(int $name): bool
    {
        return (
            $this->column(
                $this->server === 'mysql'
                    ? "SELECT 1 FROM DUAL WHERE IS_USED_LOCK('{$name}')"
                    : "SELECT 1 FROM pg_locks WHERE objid = {$name} AND locktype = 'advisory'",
            ) !== []
        );
    }

    /** Sends a query and leaves its reply unread. The result must be kept. PDO's PostgreSQL driver cannot. */
    public function send(string $sql): mixed
    {
        return match (true) {
            $this->link instanceof mysqli => $this->link->query($sql, MYSQLI_ASYNC),
            $this->link instanceof PDO => $this->link->query($this->server === 'mysql' ? "SELECT 1; {$sql}" : $sql),
            default => pg_send_query($this->link, $sql),
        };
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
