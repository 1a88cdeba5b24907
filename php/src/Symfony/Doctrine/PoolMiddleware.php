<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Doctrine;

use Doctrine\DBAL\Driver;
use Doctrine\DBAL\Driver\Middleware;
use ValueError;

/**
 * Puts a pool behind a DBAL connection, so that tasks' queries and transactions overlap.
 *
 * List it last. Then each connection of the pool gets the set-up of all the other middleware.
 */
final class PoolMiddleware implements Middleware
{
    /** @param int $max How many connections it may have open, with the first. */
    public function __construct(
        private readonly int $max = 8,
    ) {
        if ($max < 1) {
            throw new ValueError("A pool needs at least 1 connection, not {$max}");
        }
    }

    public function wrap(Driver $driver): Driver
    {
        return new PoolDriver($driver, $this->max);
    }
}
