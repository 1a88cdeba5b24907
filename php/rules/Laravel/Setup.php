<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\Isolation;
use Scheduler\Rules\Members;
use WeakReference;

/**
 * Work that Laravel does once, in whichever task needs it first: a provider, a singleton, a driver, a model's boot.
 *
 * What it leaves set holds for all, though the same setter would otherwise select something for one task. The others
 * take the changes over when they next ask for a service, a driver, a model or a setting.
 */
final class Setup
{
    /** @var array<string, array{object|string, string, mixed}> The owner, name and first value of each property. */
    private array $touched = [];

    private static ?object $unfinished = null;

    /** For setters that complete a new object without waiting. What they assign is every task's starting value. */
    public static function initialize(object $owner, Closure $setters): mixed
    {
        self::$unfinished = $owner;
        try {
            return $setters();
        } finally {
            self::$unfinished = null;
        }
    }

    private static function run(Closure $work): mixed
    {
        self::catchUp();
        [$outer, Own::$setup] = [Own::$setup, $setup = new self()];
        try {
            $result = $work();
        } finally {
            Own::$setup = $outer;
        }
        foreach ($setup->touched as [$owner, $property, $before]) {
            self::publish($owner, $property, $before, Members::get($owner, $property));
        }
        return $result;
    }

    /**
     * Builds a singleton or a driver, which Laravel stores before it has finished setting it up.
     *
     * @param Closure(): void $withdraw Takes it out of the store, if it was cut short or is not for all.
     * @return array{mixed, ?Choice} It, and the task's choice that it was built from.
     */
    public static function build(Closure $build, Closure $withdraw): array
    {
        [$outer, Own::$used] = [Own::$used, null];
        try {
            $result = self::run($build);
            if (Own::$used !== null) {
                $withdraw();
            }
            return [$result, Own::$used];
        } catch (CancelledError $cancellation) {
            $withdraw();
            throw $cancellation;
        } finally {
            [$inner, Own::$used] = [Own::$used, $outer];
            $inner?->use();
        }
    }

    /** For work that cannot be started again, and that a deadline would leave half done for all. */
    public static function complete(Closure $work): mixed
    {
        $scheduler = Scheduler::current();
        return self::run($scheduler === null ? $work : static fn(): mixed => $scheduler->shield($work));
    }

    /** Call this before the properties are assigned. A "?name" may be missing. */
    public static function select(object|string $owner, string ...$properties): void
    {
        self::catchUp();
        foreach ($owner === self::$unfinished ? [] : $properties as $property) {
            if ($property[0] === '?' && !property_exists($owner, $property = substr($property, 1))) {
                continue;
            }
            Isolation::properties($owner, $property);
            if (Own::$setup !== null) {
                $key = (\is_object($owner) ? spl_object_id($owner) : $owner) . " {$property}";
                Own::$setup->touched[$key] ??= [$owner, $property, Members::get($owner, $property)];
            }
        }
    }

    public static function catchUp(): void
    {
        while (Own::$change->next !== null) {
            Own::$change = Own::$change->next;
            (Own::$change->apply)();
        }
    }

    private static function publish(object|string $owner, string $property, mixed $before, mixed $after): void
    {
        if ($before === $after) {
            return;
        }
        $owner = \is_object($owner) ? WeakReference::create($owner) : $owner;
        $change = new Change(static function () use ($owner, $property, $before, $after): void {
            $owner = \is_object($owner) ? $owner->get() : $owner;
            if ($owner !== null) {
                Members::set($owner, $property, self::merge(Members::get($owner, $property), $before, $after));
            }
        });
        self::catchUp();
        Own::$change = Change::$last = Change::$last->next = $change;
    }

    /** Applies the step from $before to $after, except where the task has selected something else. */
    private static function merge(mixed $own, mixed $before, mixed $after): mixed
    {
        if ($own === $before) {
            return $after;
        }
        if (!\is_array($own) || !\is_array($before) || !\is_array($after)) {
            return $own;
        }
        if (array_is_list($own) && array_is_list($before) && array_is_list($after)) {
            return [
                ...$own,
                ...array_filter($after, static fn(mixed $it): bool => !\in_array($it, [...$before, ...$own], true)),
            ];
        }
        foreach ($after as $key => $value) {
            if ($value !== ($before[$key] ?? null)) {
                $own[$key] = isset($own[$key]) ? self::merge($own[$key], $before[$key] ?? [], $value) : $value;
            }
        }
        return $own;
    }
}
