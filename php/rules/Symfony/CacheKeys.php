<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Scheduler\DeadlockError;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;

/** One task at a time reads or computes a key, so those that miss it together compute it once. */
final class CacheKeys
{
    public static function computeOnce(Call $call, ?string $key): mixed
    {
        $key ??= $call->arguments['key'];
        if (!Standing::canWait()) {
            return $call->proceed();
        }
        $lock = 'cache ' . spl_object_id($call->object) . ":{$key}";
        $hasEntered = false;
        try {
            return Lock::with($lock, static function () use ($call, &$hasEntered): mixed {
                $hasEntered = true;
                return $call->proceed();
            });
        } catch (DeadlockError $deadlock) {
            // The holder is waiting for this task. A value may safely be computed twice.
            return $hasEntered ? throw $deadlock : $call->proceed();
        }
    }
}
