<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Scheduler\Rules\Call;

/**
 * Keeps a row out of the object cache if another task may have changed it since it was read.
 *
 * WordPress writes and then deletes the entry, and reads and then adds one. So a task's first add of an entry that
 * another has deleted is dropped, and its next read goes to the database.
 */
final class Cache
{
    private const ROWS = '/^(posts|terms|users|user(logins|email|slugs)|comment|(site-)?options|sites|networks)$|_(meta|relationships)$/';
    private const CAPACITY = 10_000;

    /** @var array<string, array{int, array<int, true>}> The last task that had started, and those that know. */
    private static array $deleted = [];
    /** @var array<array-key, true> */
    private static array $options = [];

    /** @param iterable<mixed> $keys */
    public static function deleting(iterable $keys, mixed $group): void
    {
        if (!\is_string($group) || preg_match(self::ROWS, $group) !== 1) {
            return;
        }
        foreach ($keys as $key) {
            if (\is_scalar($key)) {
                unset(self::$deleted["{$group} {$key}"]);
                self::$deleted["{$group} {$key}"] = [Tasks::$started, [Tasks::$current => true]];
            }
        }
        if (\count(self::$deleted) > self::CAPACITY) {
            self::$deleted = \array_slice(self::$deleted, -self::CAPACITY >> 1);
        }
    }

    public static function add(Call $call): mixed
    {
        return self::mayBeStale($call->arguments[0], $call->argument(2)) ? false : $call->proceed();
    }

    public static function addMany(Call $call): mixed
    {
        $isStale = static fn(int|string $key): bool => self::mayBeStale($key, $call->argument(1));
        $rows = (array) $call->arguments[0];
        $stale = self::$deleted === [] ? [] : array_filter(array_keys($rows), $isStale);
        if ($stale === []) {
            return $call->proceed();
        }
        $dropped = array_fill_keys($stale, false);
        $call->arguments[0] = array_diff_key($rows, $dropped);
        return (array) $call->proceed() + $dropped;
    }

    /** The list of missing options is read before a query and written back after it. */
    public static function setting(Call $call): void
    {
        [$key, $missing] = $call->arguments;
        if (self::$options !== [] && \is_string($key) && str_ends_with($key, 'notoptions') && \is_array($missing)) {
            $call->arguments[1] = array_diff_key($missing, self::$options);
        }
    }

    public static function optionExists(mixed $name): void
    {
        if (\is_scalar($name)) {
            self::$options[trim((string) $name)] = true;
        }
        if (\count(self::$options) > self::CAPACITY) {
            self::$options = \array_slice(self::$options, -self::CAPACITY >> 1, preserve_keys: true);
        }
    }

    private static function mayBeStale(mixed $key, mixed $group): bool
    {
        $name = \is_scalar($key) && \is_string($group) ? "{$group} {$key}" : '';
        $entry = self::$deleted[$name] ?? null;
        if ($entry === null || Tasks::$current > $entry[0] || isset($entry[1][Tasks::$current])) {
            return false;
        }
        return self::$deleted[$name][1][Tasks::$current] = true;
    }
}
