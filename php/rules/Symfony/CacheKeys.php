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
    /** @var array<string, self> The keys that are in use. */
    private static array $locks = [];
    private int $users = 0;

    public static function computeOnce(Call $call, ?string $key): mixed
    {
        $key ??= $call->arguments['key'];
        if (!Standing::canWait()) {
            return $call->proceed();
        }
        $name = spl_object_id($call->object) . ":{$key}";
        $lock = self::$locks[$name] ??= new self();
        $lock->users++;
        $hasEntered = false;
        try {
            return Lock::with($lock, static function () use ($call, &$hasEntered): mixed {
                $hasEntered = true;
                return $call->proceed();
            });
        } catch (DeadlockError $deadlock) {
            // The holder is waiting for this task. A value may safely be computed twice.
            return $hasEntered ? throw $deadlock : $call->proceed();
        } finally {
            if (--$lock->users === 0) {
                unset(self::$locks[$name]);
            }
        }
    }
}
