<?php

declare(strict_types=1);

namespace Scheduler\WordPress;

use LogicException;
use mysqli;
use mysqli_result;
use ReflectionMethod;
use RuntimeException;
use Scheduler;
use Scheduler\Pool;
use Scheduler\Task;
use Throwable;
use ValueError;
use WeakMap;
use wpdb;

/** Puts a pool behind `$wpdb`, so that the queries of different tasks overlap. */
final class Plugin
{
    /** What code that ran before a late boot() is likely to have set. */
    private const SETTINGS = ['sql_mode', 'time_zone', 'collation_connection', 'group_concat_max_len', 'lc_time_names'];

    private static ?self $booted = null;
    /** @var WeakMap<mysqli, true> */
    private WeakMap $pooled;

    /** @param positive-int $connections */
    private function __construct(
        private readonly wpdb $wpdb,
        private int $connections,
    ) {
        $this->pooled = new WeakMap();
    }

    /**
     * Call it from a must-use plugin, or once WordPress has loaded. A second call changes the number of connections.
     *
     * @param int $connections The most that one request opens, counting the one that it has.
     */
    public static function boot(int $connections = 8): void
    {
        if ($connections < 1) {
            throw new ValueError('Plugin::boot(): Argument #1 ($connections) must be at least 1');
        }
        /** @var mixed $wpdb */
        $wpdb = $GLOBALS['wpdb'] ?? null;
        if (!$wpdb instanceof wpdb) {
            throw new LogicException('Call Plugin::boot() from a must-use plugin, or once WordPress has loaded');
        }
        if (self::$booted === null) {
            Scheduler::onError(self::report(...));
        }
        // A drop-in that makes its own connections, such as HyperDB, is left to them.
        if ($wpdb::class !== wpdb::class && (new ReflectionMethod($wpdb, 'db_connect'))->class !== wpdb::class) {
            return;
        }
        $plugin = self::$booted;
        if ($plugin === null || $plugin->wpdb !== $wpdb) {
            $plugin = self::$booted = new self($wpdb, $connections);
            add_filter('query', $plugin->followReconnect(...), PHP_INT_MIN);
        }
        $plugin->connections = $connections;
        $plugin->pool(did_action('muplugins_loaded') > 0);
    }

    private static function report(Throwable $error, Task $task): void
    {
        has_action('scheduler_task_failed') !== false
            ? do_action('scheduler_task_failed', $error, $task)
            : error_log("fiber_scheduler: task \"{$task->name()}\" failed, and nobody observed it: {$error}");
    }

    /** WordPress has no hook for a new connection, but each query passes here before it can change the session. */
    private function followReconnect(mixed $query): mixed
    {
        $connection = $this->wpdb->dbh;
        if ($connection instanceof mysqli && !isset($this->pooled[$connection])) {
            $this->pool(false);
        }
        return $query;
    }

    private function pool(bool $mayHaveChanged): void
    {
        $connection = $this->wpdb->dbh;
        if (!$connection instanceof mysqli) {
            return;
        }
        $this->pooled[$connection] = true;
        $session = $mayHaveChanged ? self::sessionOf($connection) : [];
        Pool::behind($connection, fn(): mysqli => $this->connect($session), $this->connections);
    }

    /** @return list<string> The statements that give another connection this one's database and settings. */
    private static function sessionOf(mysqli $connection): array
    {
        $result = $connection->query('SELECT DATABASE(), @@' . implode(', @@', self::SETTINGS));
        $values = $result instanceof mysqli_result ? $result->fetch_row() : null;
        if (!\is_array($values)) {
            throw new RuntimeException("Cannot read the session's settings: {$connection->error}");
        }
        $database = str_replace('`', '``', (string) array_shift($values));
        $assign = static fn(string $name, mixed $value): string => ctype_digit((string) $value)
            ? "{$name} = {$value}"
            : "{$name} = '{$connection->real_escape_string((string) $value)}'";
        return ["USE `{$database}`", 'SET ' . implode(', ', array_map($assign, self::SETTINGS, $values))];
    }

    /** @param list<string> $session */
    private function connect(array $session): mysqli
    {
        // A copy connects as the original did, with the same flags, character set and SQL modes.
        $copy = clone $this->wpdb;
        $copy->show_errors = false;
        try {
            $isConnected = @$copy->db_connect(false);
        } finally {
            remove_filter('query', [$copy, 'remove_placeholder_escape'], 0);
        }
        $connection = $copy->dbh;
        if (!$isConnected || !$copy->ready || !$connection instanceof mysqli) {
            throw new RuntimeException('Cannot open another connection to the database');
        }
        foreach ($session as $statement) {
            if ($connection->query($statement) === false) {
                throw new RuntimeException("Cannot repeat the session's settings: {$connection->error}");
            }
        }
        return $connection;
    }
}
