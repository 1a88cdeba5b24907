<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;
use Illuminate\Config\Repository;
use Illuminate\Container\Container;
use Illuminate\Support\Arr;
use Scheduler\Rules\Call;
use Scheduler\Rules\Members;
use WeakMap;

/** Database connections that a task has purged or reconfigured, as it does to switch to a tenant. */
final class OwnConnections
{
    /** @var ?WeakMap<object, true> */
    private static ?WeakMap $adopted = null;

    /** Wherever the connection is used later, it reconnects to the database that it was made for. */
    public static function adopt(object $connection, object $twin, string $key): void
    {
        $config = self::repository()?->get($key);
        $name = $connection->getNameWithReadWriteType();
        $connection->setReconnector(static fn() => self::configured($key, $config, static fn() => $twin->reconnect(
            $name,
        )));
        self::$adopted ??= new WeakMap();
        self::$adopted[$connection] = true;
    }

    /** A connection is part of a cycle, so it would otherwise stay open until the collector runs. */
    public static function close(object $twin): void
    {
        foreach ($twin->getConnections() as $connection) {
            $connection->setPdo(null)->setReadPdo(null);
        }
    }

    /** The shared connection must not reconnect to one task's tenant. */
    public static function reconnectShared(Call $call): mixed
    {
        $key = "database.connections.{$call->object->getName()}";
        $choices = Own::$choices;
        if ($choices === [] || isset(self::$adopted[$call->object])) {
            return $call->proceed();
        }
        Own::$choices = [];
        try {
            return Extensions::shared(static fn() => self::configured(
                $key,
                $choices[$key]->origin ?? null,
                $call->proceed(...),
            ));
        } finally {
            Own::$choices = $choices;
        }
    }

    public static function disconnect(Call $call, Manager $kind): mixed
    {
        $name = $kind->name($call->object, $call->argument(0));
        $twin = Drivers::own($call->object, $kind, $name);
        return $twin === null ? $call->proceed() : $twin->disconnect($name);
    }

    public static function reconnect(Call $call, Manager $kind): mixed
    {
        $manager = $call->object;
        $name = $kind->name($manager, $call->argument(0));
        $key = $kind->key($manager, $name);
        if (Drivers::isTwin($manager) || !isset(Own::$choices[$key]) && Choice::find($key) === null) {
            return $call->proceed();
        }
        Drivers::hide($manager, $kind, $name);
        return $manager->connection($name);
    }

    public static function connectUsing(Call $call, Manager $kind): mixed
    {
        $manager = $call->object;
        $name = $kind->name($manager, $call->argument(0));
        if ($call->argument(2) && Own::isSelecting() && !Drivers::isTwin($manager)) {
            Drivers::hide($manager, $kind, $name);
        }
        return Drivers::own($manager, $kind, $name)?->connectUsing(...$call->arguments) ?? $call->proceed();
    }

    /** @return array<string, object> */
    public static function all(Call $call, Manager $kind): array
    {
        $connections = $call->proceed();
        if (Own::$choices === [] || Drivers::isTwin($call->object)) {
            return $connections;
        }
        $isShared = static fn(string $name): bool => !(Own::$choices[$kind->key($call->object, $name)]->hides ?? false);
        $connections = array_filter($connections, $isShared, ARRAY_FILTER_USE_KEY);
        foreach (Own::$choices as $choice) {
            foreach (preg_grep('/^database\.connections\./', array_keys($choice->kept)) as $key) {
                $connections = array_replace($connections, (Choice::find($key)[0] ?? null)?->getConnections() ?? []);
            }
        }
        return $connections;
    }

    private static function configured(string $key, mixed $config, Closure $work): mixed
    {
        $repository = self::repository();
        $own = $repository?->get($key);
        if (!$config || $own === $config) {
            return $work();
        }
        Setup::select($repository, 'items');
        $set = static function (mixed $value) use ($repository, $key): void {
            $items = $repository->all();
            Arr::set($items, $key, $value);
            Members::set($repository, 'items', $items);
        };
        $set($config);
        try {
            return $work();
        } finally {
            $set($own);
        }
    }

    private static function repository(): ?Repository
    {
        $app = Container::getInstance();
        return $app->bound('config') && $app['config'] instanceof Repository ? $app['config'] : null;
    }
}
