<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Illuminate\Support\Facades\Facade;
use Scheduler\Rules\Call;

/** Each task has its own cache of facade roots. A root that is no singleton lives only there, so it is shared here. */
final class Facades
{
    /** @var array<string, mixed> */
    private static array $roots = [];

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
        return Flight::alone("the facade {$name}", static function () use ($call, $app, $name): mixed {
            $root = self::$roots[$name] ?? $call->proceed();
            // A deferred provider may have bound it only now.
            if (!$app->isShared($app->getAlias($name))) {
                self::$roots[$name] = $root;
                $call->set('resolvedInstance', [$name => $root] + $call->get('resolvedInstance'));
            }
            return $root;
        });
    }

    public static function forget(Call $call): void
    {
        unset(self::$roots[$call->argument(0) ?? $call->invoke('getFacadeAccessor')]);
    }

    public static function forgetAll(): void
    {
        self::$roots = [];
    }
}
