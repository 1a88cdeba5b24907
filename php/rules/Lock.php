<?php

declare(strict_types=1);

namespace Scheduler\Rules;

use Scheduler\Internal\Seam;

/**
 * Keeps a service to one task at a time, while others go on.
 *
 * Waiters are served in order. The holder may enter again, and so may the tasks that it is waiting for, one at a time.
 * The lock is released however the call ends, and a cycle of waits is a DeadlockError.
 */
final class Lock
{
    /** @var array<string, self> */
    private static array $named = [];
    private int $users = 0;

    /**
     * @template T
     * @param object|string $owner The service, or any name.
     * @param callable(): T $fn
     * @return T
     */
    public static function with(object|string $owner, callable $fn): mixed
    {
        if (\is_object($owner)) {
            return Seam::locked($owner, $fn);
        }
        $lock = self::$named[$owner] ??= new self();
        $lock->users++;
        try {
            return Seam::locked($lock, $fn);
        } finally {
            if (--$lock->users === 0) {
                unset(self::$named[$owner]);
            }
        }
    }
}
