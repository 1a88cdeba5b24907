<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use RedisArray;
use Scheduler\CancelledError;
use Scheduler\DeadlockError;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use Scheduler\Rules\Members;
use Throwable;
use WeakMap;

/** What a pool keeps across its waits: the version of its namespace, deferred items, and pipelines. */
final class CachePools
{
    /** @var ?WeakMap<object, true> The pools with deferred items that have yet to be written. */
    private static ?WeakMap $unwritten = null;

    public static function noteDeferred(object $pool): void
    {
        if (Members::get($pool, 'deferred') !== []) {
            self::$unwritten ??= new WeakMap();
            self::$unwritten[$pool] = true;
        }
    }

    /** It takes every task's deferred items. So the others wait until those are written, or are deferred again. */
    public static function commit(Call $call): mixed
    {
        if (!isset(self::$unwritten[$call->object])) {
            return $call->proceed();
        }
        return Lock::with($call->object, static function () use ($call): mixed {
            $items = $call->get('deferred');
            try {
                return $call->proceed();
            } catch (CancelledError|DeadlockError $error) {
                // Any other error may be an item's fault, and would come again.
                $call->set('deferred', $call->get('deferred') + $items);
                throw $error;
            } finally {
                unset(self::$unwritten[$call->object]);
                self::noteDeferred($call->object);
            }
        });
    }

    /** For a call that names keys. The first gives the pool a made-up version while it fetches the real one. */
    public static function whenSettled(Call $call): mixed
    {
        if (!$call->get('versioningIsEnabled') && !isset(self::$unwritten[$call->object])) {
            return $call->proceed();
        }
        return Lock::with($call->object, static function () use ($call): mixed {
            $wasUnknown = $call->get('namespaceVersion') === '';
            try {
                return $call->proceed();
            } catch (Throwable $error) {
                if ($wasUnknown) {
                    $call->set('namespaceVersion', '');
                }
                throw $error;
            }
        });
    }

    /** It keeps several nodes of a RedisArray at once, in the order of its keys, so two would wait for each other. */
    public static function pipeline(Call $call): mixed
    {
        $redis = Members::has($call->object, 'redis') ? $call->get('redis') : null;
        if (!$redis instanceof RedisArray) {
            return $call->proceed();
        }
        // The pool's lock comes first, as in a commit.
        return Lock::with($call->object, static fn(): mixed => Lock::with($redis, $call->proceed(...)));
    }
}
