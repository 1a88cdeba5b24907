<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;
use Illuminate\Container\Container;
use Illuminate\Database\DatabaseManager;
use Scheduler\Internal\Origin;
use Scheduler\Internal\Seam;
use Scheduler\Rules\Call;
use Scheduler\Rules\Members;

/**
 * A manager's extend(). A new kind of driver is added for all. One that replaces another, or that stands for one
 * connection, is how packages switch to a tenant, so it is the task's own, and so are the drivers that it makes.
 */
final class Extensions
{
    public static function change(Call $call, Manager $kind): mixed
    {
        [$manager, $name] = [$call->object, (string) $call->argument(0)];
        $list = $manager instanceof DatabaseManager ? 'extensions' : 'customCreators';
        $change = static function () use ($call, $list): mixed {
            Setup::select($call->object, $list);
            return $call->proceed();
        };
        if (!Own::isSelecting()) {
            return $change();
        }
        Setup::catchUp();
        $configured = $kind->section === null
            ? [$name => ['driver' => $name]]
            : (array) Drivers::config($kind->section);
        if (!isset($call->get($list)[$name]) && !($manager instanceof DatabaseManager && isset($configured[$name]))) {
            return Setup::complete($change);
        }
        foreach ($configured as $driver => $config) {
            if (\in_array($name, [$driver, $config['driver'] ?? null, $config['transport'] ?? null], true)) {
                Configuration::reconfigure($kind->key($manager, (string) $driver), $config, null);
            }
        }
        return $change();
    }

    /** Runs $work without the running task's own database extensions. */
    public static function shared(Closure $work): mixed
    {
        $app = Container::getInstance();
        if (!$app->bound('db') || !($manager = $app->make('db')) instanceof DatabaseManager) {
            return $work();
        }
        $own = $shared = Members::get($manager, 'extensions');
        Seam::withVariablesOf(Origin::outsideTasks(), static function () use ($manager, &$shared): void {
            Setup::catchUp();
            $shared = Members::get($manager, 'extensions');
        });
        Members::set($manager, 'extensions', $shared);
        try {
            return $work();
        } finally {
            $own === $shared || Members::set($manager, 'extensions', $own);
        }
    }
}
