<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Scheduler\Rules\Call;

/** Builds a service that the task has forgotten or bound anew, as the container would if it had no instance. */
final class Rebuilding
{
    public static function once(Call $call, string $name, Choice $choice): mixed
    {
        $key = Services::key($call->object, $name);
        return Flight::alone(
            "{$key} for " . spl_object_id($choice),
            static fn(): mixed => $choice->kept[$key][0] ?? self::build($call, $name, $choice),
        );
    }

    public static function build(Call $call, string $name, Choice $choice): mixed
    {
        [$container, $parameters, $raisesEvents] = [$call->object, $call->argument(1, []), $call->argument(2, true)];
        $choice->use();
        $raisesEvents && $call->invoke('fireBeforeResolvingCallbacks', $name, $parameters);
        $call->set('with', [...($with = $call->get('with')), $parameters]);
        try {
            $concrete = $choice->binding[0] ?? $call->invoke('getConcrete', $name);
            $service = $call->invoke('isBuildable', $concrete, $name)
                ? $container->build($concrete)
                : $container->make($concrete, $parameters);
            foreach ($call->invoke('getExtenders', $name) as $extender) {
                $service = $extender($service, $container);
            }
            if (!$parameters && ($choice->binding[1] ?? $container->isShared($name))) {
                $choice->kept[Services::key($container, $name)] = [$service];
            }
            $raisesEvents && $call->invoke('fireResolvingCallbacks', $name, $service);
            if (!isset($call->get('resolved')[$name])) {
                $call->set('resolved', [$name => true] + $call->get('resolved'));
            }
            return $service;
        } finally {
            $call->set('with', $with);
        }
    }
}
