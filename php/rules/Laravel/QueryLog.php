<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Scheduler\Rules\Call;

/** A query log that pretend() or a task has started. Only that code and its children write to it. */
final class QueryLog
{
    /** @var list<array<string, mixed>> */
    private array $entries = [];

    private function __construct(
        public readonly object $connection,
    ) {}

    public static function startOwn(object $connection): bool
    {
        if (Own::isSelecting()) {
            Own::$queryLogs[spl_object_id($connection)] = new self($connection);
        }
        return Own::isSelecting();
    }

    public static function pretend(Call $call): mixed
    {
        $outer = Own::$queryLogs;
        $log = Own::$queryLogs[spl_object_id($call->object)] = new self($call->object);
        try {
            $call->proceed();
            return $log->entries;
        } finally {
            Own::$queryLogs = $outer;
            if (Own::$task === null) {
                $call->set('queryLog', $log->entries);
            }
        }
    }

    /** The same as Laravel's, but the shared log is left alone. */
    public static function fresh(Call $call): mixed
    {
        if (!isset(Own::$queryLogs[spl_object_id($call->object)])) {
            return $call->proceed();
        }
        $wasLogging = $call->get('loggingQueries');
        $call->set('loggingQueries', true);
        try {
            return $call->argument(0)();
        } finally {
            $call->set('loggingQueries', $wasLogging);
        }
    }

    public static function entries(Call $call): mixed
    {
        return Own::$queryLogs[spl_object_id($call->object)]->entries ?? $call->proceed();
    }

    /** Moves the entry that Laravel has just put in the shared log. */
    public static function claimLast(Call $call): void
    {
        $log = Own::$queryLogs[spl_object_id($call->object)] ?? null;
        if ($log !== null && $call->object->logging()) {
            $shared = $call->get('queryLog');
            $log->entries[] = array_pop($shared);
            $call->set('queryLog', $shared);
        }
    }
}
