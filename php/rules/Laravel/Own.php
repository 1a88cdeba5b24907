<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use ArrayObject;
use Closure;
use PDO;
use Scheduler\Isolation;
use Scheduler\Task;

/**
 * What these rules know about the running task. Every public property is isolated, so a child starts with its
 * spawner's. Arrays with integer keys are by the id of the connection or view factory.
 *
 * @mago-expect lint:too-many-properties
 */
final class Own
{
    /** Stands for the task. Null outside tasks, and in the hidden ones that stand in for that code. */
    public static ?object $task = null;
    public static ?Setup $setup = null;
    /** The last change that this task has taken over. */
    public static Change $change;
    /** @var array<string, Choice> */
    public static array $choices = [];
    /** The latest choice that what is being built has used. */
    public static ?Choice $used = null;
    /** @var ArrayObject<string, mixed> */
    public static ArrayObject $facadeRoots;
    public static bool $isPopping = false;
    /** @var array<string, Flight> */
    public static array $flights = [];
    /** @var array<int, Level> */
    public static array $transactions = [];
    /** @var array<int, ?PDO> */
    public static array $pinned = [];
    /** @var array<int, QueryLog> */
    public static array $queryLogs = [];
    /** @var array<int, object> */
    public static array $plainRedis = [];
    /** @var array<int, Page> */
    public static array $pages = [];
    /** @var array<string, list<string>> */
    public static array $viewNamespaces = [];
    /** @var array<int, \WeakReference<object>> The log channels that have this task's shared context. */
    public static array $channels = [];

    /** @var array{spawn: list<Closure>, start: list<Closure>, end: list<Closure>} */
    private static array $listeners = ['spawn' => [], 'start' => [], 'end' => []];

    public static function watch(): void
    {
        if (isset(self::$change)) {
            return;
        }
        self::$change = Change::$last = new Change();
        self::$facadeRoots = new ArrayObject();
        Isolation::properties(
            self::class,
            'facadeRoots',
            'isPopping',
            'task',
            'setup',
            'change',
            'choices',
            'used',
            'flights',
            'transactions',
        );
        Isolation::properties(self::class, 'pinned', 'queryLogs', 'plainRedis', 'pages', 'viewNamespaces', 'channels');
        // Tasks add to these, or contend for them on purpose.
        Isolation::ignoreRaces(
            'Illuminate\Database\Connection::$totalQueryDuration',
            'Illuminate\Container\Container::$reboundCallbacks',
            'Illuminate\Cache\ArrayStore::$locks',
        );
        Task::around(self::wrap(...));
    }

    /** @param 'spawn'|'start'|'end' $event The first happens in the spawner, and the others in the task. */
    public static function on(string $event, Closure $listener): void
    {
        self::$listeners[$event][] = $listener;
    }

    /** Whether what the running code sets ends with its task. */
    public static function isSelecting(): bool
    {
        return self::$task !== null && self::$setup === null;
    }

    private static function wrap(callable $task): Closure
    {
        self::fire('spawn');
        return static function () use ($task): mixed {
            [self::$task, self::$setup, self::$pinned] = [new \stdClass(), null, []];
            self::fire('start');
            try {
                return $task();
            } finally {
                self::fire('end');
            }
        };
    }

    /** @param 'spawn'|'start'|'end' $event */
    private static function fire(string $event): void
    {
        foreach (self::$listeners[$event] as $listener) {
            $listener();
        }
    }
}
