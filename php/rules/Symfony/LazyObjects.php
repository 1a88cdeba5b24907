<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Doctrine\Persistence\Proxy;
use Scheduler\Isolation;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use stdClass;
use WeakMap;

/** VarExporter's ghosts and proxies are built once, and no task sees one half built. */
final class LazyObjects
{
    private const UNINITIALIZED = 1;

    /** @var ?WeakMap<object, true> The states of the entities that are being loaded. */
    private static ?WeakMap $loading = null;

    /** A ghost gets its default values before its initializer runs, and reading those passes no lock. */
    public static function initializeGhost(Call $call): mixed
    {
        $ghost = $call->argument(0);
        if ($ghost instanceof Proxy) {
            Lock::with($call->object, static fn() => self::loadEntity($call->object, $ghost));
        }
        return Isolation::atomic($call->proceed(...));
    }

    public static function initializeProxy(Call $call): mixed
    {
        $state = $call->object;
        return Lock::with(
            $state,
            static fn(): mixed => get_object_vars($state)[$call->argument(0)] ?? $call->proceed(),
        );
    }

    /** Older proxies call their initializer from generated code. Those who ask during a call get that call's result. */
    public static function shareInitializer(Call $call): void
    {
        $position = \array_key_exists(0, $call->arguments) ? 0 : 'initializer';
        $initializer = $call->arguments[$position];
        $latest = new stdClass();
        $latest->count = 0;
        $call->arguments[$position] = static function () use ($initializer, $latest): mixed {
            $count = $latest->count;
            return Lock::with($latest, static function () use ($initializer, $latest, $count): mixed {
                $instance = $latest->count === $count ? null : $latest->instance->get();
                if ($instance === null) {
                    $latest->instance = \WeakReference::create($instance = $initializer());
                    $latest->count++;
                }
                return $instance;
            });
        };
    }

    /** Doctrine fills a managed ghost when its row arrives, so the query can wait while the ghost is untouched. */
    private static function loadEntity(object $state, object $ghost): void
    {
        self::$loading ??= new WeakMap();
        if ($state->status !== self::UNINITIALIZED || isset(self::$loading[$state])) {
            return;
        }
        self::$loading[$state] = true;
        try {
            ($state->initializer)($ghost);
        } finally {
            unset(self::$loading[$state]);
        }
    }
}
