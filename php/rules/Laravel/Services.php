<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Scheduler\Isolation;
use Scheduler\Rules\Call;
use WeakReference;

/** The container. A singleton is built once and shared. An instance that a task sets or forgets is its own. */
final class Services
{
    /** @var ?WeakReference<object> */
    private static ?WeakReference $adopted = null;
    /** @var array<string, string> The flight of each service whose deferred provider is loading. */
    private static array $providers = [];

    public static function resolve(Call $call): mixed
    {
        $container = $call->object;
        if (self::$adopted?->get() !== $container) {
            // Octane clones the application.
            Isolation::properties($container, 'with', 'buildStack');
            self::$adopted = WeakReference::create($container);
        }
        if (!\is_string($name = $call->argument(0))) {
            return $call->proceed();
        }
        $name = $container->getAlias($name);
        if (isset(self::$providers[$name])) {
            Flight::alone(self::$providers[$name], static fn() => null);
        }
        Setup::catchUp();

        $key = self::key($container, $name);
        if ($call->argument(1)) {
            return isset(Own::$choices[$key]->binding)
                ? Rebuilding::build($call, $name, Own::$choices[$key])
                : $call->proceed();
        }
        $found = Choice::find($key);
        $isSettled = $found === null && !isset(Own::$choices[$key]) && !isset(Flight::$running[$key]);
        if ($isSettled && isset($call->get('instances')[$name])) {
            return $call->proceed();
        }
        if ($call->invoke('getContextualConcrete', $name) !== null) {
            return $call->proceed();
        }
        if ($found !== null) {
            return $found[0];
        }
        $choice = Own::$choices[$key] ?? Scopes::of($call, $name);
        if ($choice !== null) {
            return Rebuilding::once($call, $name, $choice);
        }
        return $container->isShared($name)
            ? Flight::alone($key, static fn() => self::share($call, $name))
            : $call->proceed();
    }

    public static function loadProvider(Call $call): mixed
    {
        $deferred = $call->get('deferredServices');
        $provider = $deferred[$call->argument(0)] ?? null;
        if ($provider === null) {
            return $call->proceed();
        }
        return Flight::alone($provider, static function () use ($call, $deferred, $provider): mixed {
            $services = array_diff_key(
                array_fill_keys(array_keys($deferred, $provider, true), $provider),
                self::$providers,
            );
            self::$providers += $services;
            try {
                return Setup::complete($call->proceed(...));
            } finally {
                self::$providers = array_diff_key(self::$providers, $services);
            }
        });
    }

    public static function replace(Call $call): mixed
    {
        [$container, $instance] = [$call->object, $call->argument(1)];
        if (!self::isChoosing($container)) {
            unset(Own::$choices[self::key($container, $call->argument(0))]);
            return $call->proceed();
        }
        $name = $container->getAlias($call->argument(0));
        $wasBound = $container->bound($name);
        // It follows the request by itself, and its factory cannot run twice.
        if ($name === 'request' && $wasBound && $container->bound('url')) {
            $container->make('url');
        }
        $key = self::key($container, $name);
        Choice::make($key, true, $container)->kept[$key] = [$instance];
        if ($wasBound) {
            $call->invoke('rebound', $name);
        }
        return $instance;
    }

    /** @param list<mixed> $names */
    public static function forget(Call $call, array $names): mixed
    {
        if (!self::isChoosing($call->object)) {
            return $call->proceed();
        }
        foreach (array_filter($names, \is_string(...)) as $name) {
            Choice::make(self::key($call->object, $name), true, $call->object);
        }
        return null;
    }

    public static function isBound(Call $call): mixed
    {
        $name = $call->argument(0);
        if (
            Own::$choices === []
            || !\is_string($name)
            || !isset(Own::$choices[$key = self::key($call->object, $name)])
        ) {
            return $call->proceed();
        }
        return (
            isset(Own::$choices[$key]->kept[$key][0])
            || isset($call->get('bindings')[$name])
            || $call->object->isAlias($name)
        );
    }

    private static function share(Call $call, string $name): mixed
    {
        $key = self::key($call->object, $name);
        if (Own::$choices !== [] && ($found = Choice::find($key)) !== null) {
            return $found[0];
        }
        if (isset($call->get('instances')[$name])) {
            Setup::catchUp();
            return $call->proceed();
        }
        $withdraw = static fn() => $call->set('instances', array_diff_key($call->get('instances'), [$name => true]));
        [$service, $choice] = Setup::build($call->proceed(...), $withdraw);
        if ($choice !== null) {
            $choice->kept[$key] = [$service];
        }
        return $service;
    }

    /** An application that a task boots is still being set up. */
    public static function isChoosing(object $container): bool
    {
        return Own::isSelecting() && (!method_exists($container, 'isBooted') || $container->isBooted());
    }

    public static function key(object $container, string $name): string
    {
        return spl_object_id($container) . " {$name}";
    }
}
