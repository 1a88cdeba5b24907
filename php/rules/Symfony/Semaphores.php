<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Scheduler;
use Scheduler\Internal\Standing;
use Scheduler\Rules\Call;
use Symfony\Component\Lock\Exception\LockConflictedException;

final class Semaphores
{
    /** sem_acquire() blocks the process, so it would wait for ever for a lock that another task holds. */
    public static function wait(Call $call): mixed
    {
        for ($pause = 0.001; Standing::canWait(); $pause = min(0.02, $pause * 2)) {
            try {
                return $call->object->save(...$call->arguments);
            } catch (LockConflictedException) {
                (new Scheduler())->sleep($pause);
            }
        }
        return $call->proceed();
    }
}
