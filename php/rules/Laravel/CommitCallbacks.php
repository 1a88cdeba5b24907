<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;
use Scheduler\Rules\Call;
use Scheduler\Rules\Members;
use WeakMap;

/**
 * The records that hold afterCommit() callbacks. Each task has its own lists of them, so a savepoint that a child has
 * committed is staged with the enclosing record, where whoever ends that one finds it.
 */
final class CommitCallbacks
{
    /** @var ?WeakMap<object, list<object>> */
    private static ?WeakMap $staged = null;
    /** @var ?WeakMap<object, true> */
    private static ?WeakMap $ended = null;

    /** @var array<string, object> The innermost record of the code outside tasks, by the connection's name. */
    private static array $outside = [];

    public static function begin(Call $call): mixed
    {
        // This also copies the list, which Laravel would change in place.
        self::dropEnded($call->object);
        $current = $call->get('currentTransaction');
        $name = $call->argument(0);
        while (isset($current[$name], self::$ended[$current[$name]])) {
            $current[$name] = $current[$name]->parent;
        }
        $call->set('currentTransaction', $current);
        $result = $call->proceed();
        if (Own::$task === null) {
            self::$outside[(string) $name] = $call->get('currentTransaction')[$name];
        }
        return $result;
    }

    public static function joinOutside(object $manager, string $name): void
    {
        $records = [];
        for ($record = self::$outside[$name] ?? null; $record !== null; $record = $record->parent) {
            $records = isset(self::$ended[$record]) ? [] : [$record, ...$records];
        }
        if ($records !== []) {
            Members::set(
                $manager,
                'pendingTransactions',
                Members::get($manager, 'pendingTransactions')->merge($records),
            );
            Members::set($manager, 'currentTransaction', [$name => end($records)]
            + Members::get($manager, 'currentTransaction'));
        }
    }

    public static function commit(Call $call): mixed
    {
        $name = $call->argument(0);
        $before = $call->get('committedTransactions')->all();
        self::end(self::gather($call, $call->argument(1)));
        $result = $call->proceed();

        $enclosing = $call->get('currentTransaction')[$name] ?? null;
        if ($enclosing !== null) {
            $isNew = static fn(object $record): bool => (
                $record->connection === $name
                && !\in_array($record, $before, true)
            );
            [$new, $rest] = $call->get('committedTransactions')->partition($isNew);
            self::$staged[$enclosing] = [...(self::$staged[$enclosing] ?? []), ...$new->all()];
            $call->set('committedTransactions', $rest->values());
        }
        return $result;
    }

    public static function rollBack(Call $call): mixed
    {
        $records = self::gather($call, $call->argument(1) + 1);
        try {
            return $call->proceed();
        } finally {
            self::end($records);
        }
    }

    /** A task may outlive the transaction that it was spawned in. */
    public static function dropEnded(object $manager): void
    {
        self::drop($manager, 'pendingTransactions', static fn(object $record): bool => isset(self::$ended[$record]));
    }

    public static function leave(object $manager, ?string $name): void
    {
        foreach (['pendingTransactions', 'committedTransactions'] as $list) {
            self::drop($manager, $list, static fn(object $record): bool => $record->connection === $name);
        }
        Members::set($manager, 'currentTransaction', array_diff_key(Members::get($manager, 'currentTransaction'), [
            (string) $name => true,
        ]));
    }

    /** @return list<object> The connection's records from this level inwards. What they had staged is now listed. */
    private static function gather(Call $call, int $level): array
    {
        self::$staged ??= new WeakMap();
        [$records, $committed] = [[], $call->get('committedTransactions')];
        foreach ($call->get('pendingTransactions') as $record) {
            if ($record->connection === $call->argument(0) && $record->level >= $level) {
                $records[] = $record;
                $committed = $committed->merge(self::$staged[$record] ?? []);
                unset(self::$staged[$record]);
            }
        }
        $call->set('committedTransactions', $committed);
        return $records;
    }

    /** @param list<object> $records */
    private static function end(array $records): void
    {
        self::$ended ??= new WeakMap();
        foreach ($records as $record) {
            self::$ended[$record] = true;
            if ((self::$outside[$name = (string) $record->connection] ?? null) === $record) {
                self::$outside = array_filter([$name => $record->parent] + self::$outside);
            }
        }
    }

    private static function drop(object $manager, string $list, Closure $filter): void
    {
        Members::set($manager, $list, Members::get($manager, $list)->reject($filter)->values());
    }
}
