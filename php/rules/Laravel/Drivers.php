<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Illuminate\Container\Container;
use Illuminate\Database\DatabaseManager;
use Scheduler\Rules\Call;
use Scheduler\Rules\Members;
use WeakMap;

/**
 * The drivers of a manager: connections, stores, mailers, disks and guards. Each is made once and shared, except for
 * a task that has purged or reconfigured it. That task gets it from a twin, which is an empty copy of the manager.
 */
final class Drivers
{
    /** @var ?WeakMap<object, true> */
    private static ?WeakMap $twins = null;

    public static function get(Call $call, Manager $kind, string $method): mixed
    {
        Setup::catchUp();
        $manager = $call->object;
        if (self::isTwin($manager)) {
            return $call->proceed();
        }
        $name = $kind->name($manager, $call->argument(0));
        $key = $kind->key($manager, $name);
        $twin = self::own($manager, $kind, $name);
        if ($twin !== null) {
            $flight = "{$key} for " . spl_object_id($twin);
            if (!isset(Flight::$running[$flight]) && isset($kind->drivers($twin)[$name])) {
                return $twin->{$method}($name);
            }
            return Flight::alone($flight, static function () use ($twin, $kind, $method, $name, $key): mixed {
                $isNew = !isset($kind->drivers($twin)[$name]);
                $driver = $twin->{$method}($name);
                if ($isNew && $twin instanceof DatabaseManager) {
                    OwnConnections::adopt($driver, $twin, $key);
                }
                return $driver;
            });
        }
        if (isset($kind->drivers($manager)[$name]) && !isset(Flight::$running[$key])) {
            return $call->proceed();
        }
        return Flight::alone(
            $key,
            static fn(): mixed => (
                self::own($manager, $kind, $name)?->{$method}($name) ?? self::share($call, $kind, $name)
            ),
        );
    }

    public static function forget(Call $call, Manager $kind, bool $all): mixed
    {
        $manager = $call->object;
        if (!Own::isSelecting() || self::isTwin($manager)) {
            return $call->proceed();
        }
        $names = \is_array($call->argument(0)) ? $call->argument(0) : [$call->argument(0)];
        if ($all) {
            $configured = $kind->section === null ? [] : (array) self::config($kind->section);
            $names = [null, ...array_keys($kind->drivers($manager) + $configured)];
        }
        foreach ($names as $name) {
            self::hide($manager, $kind, $kind->name($manager, $name));
        }
        return $manager;
    }

    public static function set(Call $call, Manager $kind): mixed
    {
        if (!Own::isSelecting() || self::isTwin($call->object)) {
            return $call->proceed();
        }
        $name = $kind->name($call->object, $call->argument(0));
        $twin = self::twin($call->object, $kind, $name, self::hide($call->object, $kind, $name));
        $twin->set(...$call->arguments);
        return $call->object;
    }

    public static function isTwin(object $manager): bool
    {
        return isset(self::$twins[$manager]);
    }

    /** The twin that serves this name to the running task, if the manager itself does not. */
    public static function own(object $manager, Manager $kind, string $name): ?object
    {
        if (Own::$choices === [] || self::isTwin($manager)) {
            return null;
        }
        $key = $kind->key($manager, $name);
        $choice = Own::$choices[$key] ?? null;
        return (
            Choice::find($key)[0] ?? match (true) {
                $choice === null, !$choice->hides && isset($kind->drivers($manager)[$name]) => null,
                default => self::twin($manager, $kind, $name, $choice),
            }
        );
    }

    public static function hide(object $manager, Manager $kind, string $name): Choice
    {
        $key = $kind->key($manager, $name);
        return Choice::make($key, true, $kind->section === null ? null : self::config($key));
    }

    private static function share(Call $call, Manager $kind, string $name): mixed
    {
        $manager = $call->object;
        if (isset($kind->drivers($manager)[$name])) {
            Setup::catchUp();
            return $call->proceed();
        }
        $withdraw = static fn() => $call->set($kind->list, array_diff_key($kind->drivers($manager), [$name => true]));
        [$driver, $choice] = Setup::build($call->proceed(...), $withdraw);
        if ($choice !== null) {
            $twin = self::twin($manager, $kind, $name, $choice);
            Members::set($twin, $kind->list, [$name => $driver]);
            if ($twin instanceof DatabaseManager) {
                OwnConnections::adopt($driver, $twin, $kind->key($manager, $name));
            }
        }
        return $driver;
    }

    private static function twin(object $manager, Manager $kind, string $name, Choice $choice): object
    {
        $twin = clone $manager;
        Members::set($twin, $kind->list, []);
        self::$twins ??= new WeakMap();
        self::$twins[$twin] = true;
        $choice->kept[$kind->key($manager, $name)] = [$twin];
        $choice->use();
        if ($twin instanceof DatabaseManager) {
            $choice->cleanUps[] = static fn() => OwnConnections::close($twin);
        }
        return $twin;
    }

    public static function config(string $key): mixed
    {
        $app = Container::getInstance();
        return $app->bound('config') ? $app['config'][$key] ?? null : null;
    }
}
