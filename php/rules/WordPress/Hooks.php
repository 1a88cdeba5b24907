<?php

declare(strict_types=1);

namespace Scheduler\Rules\WordPress;

use Scheduler\Isolation;
use Scheduler\Rules\Call;
use WP_Hook;

/**
 * Each task has its own filters and actions, because code adds one, makes a call and removes it again.
 *
 * @phpstan-type Table array<array-key, array<array-key, array<array-key, array{function: callable, accepted_args: int}>>>
 * @phpstan-type Changes array<string, array{string, callable, array-key, ?int}>
 */
final class Hooks
{
    /** @var array<string, mixed> The changes that belong to the task's user, and so end with it. */
    private static array $selected = [];
    /** @var array<string, true> The changes of others that this task has repeated, by name. */
    private static array $repeated = [];
    /** @var array<array-key, mixed> A table whose hooks are all isolated. */
    private static array $known = [];

    public static function isolateNew(): void
    {
        $table = (array) ($GLOBALS['wp_filter'] ?? []);
        $known = self::$known;
        $priorities = property_exists(WP_Hook::class, 'priorities') ? ['priorities'] : [];
        $properties = ['callbacks', 'iterations', 'current_priority', 'nesting_level', 'doing_action', ...$priorities];
        foreach ($table as $name => $hook) {
            if ($hook !== ($known[$name] ?? null) && $hook instanceof WP_Hook) {
                Isolation::properties($hook, ...$properties);
            }
        }
        self::$known = $table;
    }

    /** @return Table */
    public static function snapshot(): array
    {
        $table = [];
        foreach ((array) ($GLOBALS['wp_filter'] ?? []) as $name => $hook) {
            $table[$name] = $hook instanceof WP_Hook ? $hook->callbacks : [];
        }
        return $table;
    }

    /**
     * @param Table $before
     * @return Changes Each is a hook, a callback, a priority, and the number of arguments or null for a removal.
     */
    public static function changesSince(array $before): array
    {
        $after = self::snapshot();
        $changes = [];
        foreach ($after === $before ? [] : $after + $before as $hook => $_) {
            [$old, $new] = [$before[$hook] ?? [], $after[$hook] ?? []];
            if ($old !== $new) {
                $changes += self::differences((string) $hook, $old, $new);
            }
        }
        return array_diff_key($changes, self::$selected);
    }

    /** @param Changes $changes */
    public static function apply(array $changes): void
    {
        foreach ($changes as [$hook, $callback, $priority, $count]) {
            $count === null
                ? remove_filter($hook, $callback, $priority)
                : add_filter($hook, $callback, $priority, $count);
        }
    }

    /** @param Changes $changes Applied unless this task, or its spawner before it, has had those of this name. */
    public static function applyOnce(string $name, array $changes): void
    {
        if (!isset(self::$repeated[$name])) {
            self::$repeated[$name] = true;
            self::apply($changes);
        }
    }

    /** Runs a call whose changes no spawner gets. */
    public static function selecting(Call $call): mixed
    {
        if (Tasks::$current === 0) {
            return $call->proceed();
        }
        $before = self::snapshot();
        try {
            return $call->proceed();
        } finally {
            $changes = self::changesSince($before);
            self::$selected += $changes;
        }
    }

    /**
     * @param array<array-key, array<array-key, array{function: callable, accepted_args: int}>> $old
     * @param array<array-key, array<array-key, array{function: callable, accepted_args: int}>> $new
     * @return Changes
     */
    private static function differences(string $hook, array $old, array $new): array
    {
        $changes = [];
        foreach ($new + $old as $priority => $_) {
            foreach (($new[$priority] ?? []) + ($old[$priority] ?? []) as $id => $entry) {
                $count = $new[$priority][$id]['accepted_args'] ?? null;
                if ($count !== ($old[$priority][$id]['accepted_args'] ?? null)) {
                    $changes["{$hook} {$priority} {$id}"] = [$hook, $entry['function'], $priority, $count];
                }
            }
        }
        return $changes;
    }
}
