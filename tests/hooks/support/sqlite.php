<?php

declare(strict_types=1);

require_once __DIR__ . '/hooks.php';

/** A query that never ends. */
const ENDLESS_ROWS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n';

/** A database file whose table `t` has one row, which says "first". */
function sqliteFile(): string
{
    $path = temporaryFile();
    (new PDO("sqlite:{$path}"))->exec("CREATE TABLE t (v TEXT UNIQUE); INSERT INTO t VALUES ('first')");

    return $path;
}

function openSqlite3(string $path): SQLite3
{
    $database = new SQLite3($path);
    $database->enableExceptions(true);
    $database->busyTimeout(60_000);

    return $database;
}

/** @return array<string, Closure(string): (PDO|SQLite3)> */
function sqliteOpeners(): array
{
    return ['PDO' => static fn(string $path): PDO => new PDO("sqlite:{$path}"), 'SQLite3' => openSqlite3(...)];
}

function sqliteValue(PDO|SQLite3 $database, string $sql): mixed
{
    return $database instanceof PDO ? $database->query($sql)->fetchColumn() : $database->querySingle($sql);
}

function sqliteRows(PDO|SQLite3 $database): string
{
    return sqliteValue($database, 'SELECT group_concat(v) FROM (SELECT v FROM t ORDER BY rowid)');
}

/** Keeps a new file locked, from another connection of this process. */
final class SqliteLatch implements Latch
{
    public readonly string $path;
    private ?PDO $holder;
    private int $calls = 0;

    public function __construct(string $setUp = 'BEGIN EXCLUSIVE')
    {
        $this->path = sqliteFile();
        $this->holder = new PDO("sqlite:{$this->path}");
        $this->holder->exec($setUp);
    }

    /** Call this right before the statement. */
    public function arrive(): void
    {
        $this->calls++;
    }

    public function arrived(): int
    {
        return $this->calls;
    }

    public function open(): void
    {
        $this->holder = null;
    }
}
