<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Illuminate\Database\DetectsConcurrencyErrors;
use Illuminate\Database\DetectsLostConnections;
use Scheduler\CancelledError;
use Scheduler\Rules\Call;
use Throwable;

/**
 * The database queue fails a job, unrun, for any error while it is being taken. With many tasks taking jobs, one lost
 * connection or deadlock would fail several good ones. They stay on the queue instead.
 */
final class Pops
{
    use DetectsConcurrencyErrors;
    use DetectsLostConnections;

    public static function pop(Call $call): mixed
    {
        [$outer, Own::$isPopping] = [Own::$isPopping, true];
        try {
            return $call->proceed();
        } finally {
            Own::$isPopping = $outer;
        }
    }

    public static function fail(Call $call): mixed
    {
        $error = $call->argument(0);
        return $error instanceof Throwable && (new self())->isPassing($error) ? null : $call->proceed();
    }

    private function isPassing(Throwable $error): bool
    {
        return (
            $error instanceof CancelledError
            || $this->causedByLostConnection($error)
            || $this->causedByConcurrencyError($error)
        );
    }
}
