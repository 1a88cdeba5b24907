<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use ArrayObject;
use Illuminate\Support\Facades\Facade;
use Scheduler\Rules\Call;

/** Each task has its own cache of facade roots. A root that is no singleton lives only there, so it is shared until a task clears them all. */
final class Facades
{
    public static function resolve(Call $call): mixed
    {
        [$name, $app] = [$call->argument(0), Facade::getFacadeApplication()];
        $isCached = isset($call->get('resolvedInstance')[$name]);
        if (
            $isCached
            || !\is_string($name)
            || !\is_object($app)
            || !method_exists($app, 'isShared')
            || !$call->get('cached')
        ) {
            Setup::catchUp();
            return $call->proceed();
        }
        $isOwn = isset(Own::$choices[spl_object_id($app) . ' ' . $app->getAlias($name)]);
        if ($isOwn || $app->isShared($app->getAlias($name))) {
            return $call->proceed();
        }
        return Flight::alone(spl_object_id(Own::$facadeRoots) . " has the facade {$name}", static function () use (
            $call,
            $app,
            $name,
        ): mixed {
            $root = Own::$facadeRoots[$name] ?? $call->proceed();
            // A deferred provider may have bound it only now.
            if (!$app->isShared($app->getAlias($name))) {
                Own::$facadeRoots[$name] = $root;
                $call->set('resolvedInstance', [$name => $root] + $call->get('resolvedInstance'));
            }
            return $root;
        });
    }

    public static function forget(Call $call): void
    {
        unset(Own::$facadeRoots[$call->argument(0) ?? $call->invoke('getFacadeAccessor')]);
    }

    public static function forgetAll(): void
    {
        Own::$facadeRoots = new ArrayObject();
    }
}
