<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Scheduler\Rules\Call;

/** A new binding is added for all. Binding a name again, or wrapping its instance, selects a service for one task. */
final class Bindings
{
    public static function bind(Call $call): mixed
    {
        [$container, $name] = [$call->object, $call->argument(0)];
        if (!\is_string($name) || !Services::isChoosing($container) || !$container->bound($name)) {
            return $call->proceed();
        }
        $wasResolved = $container->resolved($name = $container->getAlias($name));
        $choice = Choice::make(Services::key($container, $name), true, $container);
        $choice->binding = [$call->argument(1) ?? $call->argument(0), (bool) $call->argument(2)];
        $wasResolved && $call->invoke('rebound', $name);
        return null;
    }

    public static function extend(Call $call): mixed
    {
        $container = $call->object;
        if (!Services::isChoosing($container)) {
            return $call->proceed();
        }
        $name = $container->getAlias($call->argument(0));
        $instance = Choice::find(Services::key($container, $name))[0] ?? $call->get('instances')[$name] ?? null;
        if ($instance === null) {
            return $call->proceed();
        }
        $container->instance($name, $call->argument(1)($container->make($name), $container));
        return null;
    }
}
