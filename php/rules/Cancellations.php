<?php

declare(strict_types=1);

namespace Scheduler\Rules;

use Exception;
use Scheduler\CancelledError;
use Scheduler\Internal\Standing;
use Scheduler\TimeoutException;

/** For a method that catches every Throwable, and would take a cancellation for the library's own failure. */
final class Cancellations
{
    public static function unwrap(Call $call): mixed
    {
        try {
            return $call->proceed();
        } catch (Exception $error) {
            // Behind a TimeoutException is the cancellation of an inner deadline, which is over.
            for (
                $cause = $error;
                $cause !== null && !$cause instanceof TimeoutException;
                $cause = $cause->getPrevious()
            ) {
                if ($cause instanceof CancelledError) {
                    throw $cause;
                }
            }
            throw $error;
        }
    }

    /** For a method that keeps no trace of the cancellation that it has caught. */
    public static function repeat(Call $call): mixed
    {
        if (Standing::isCleaningUp()) {
            return $call->proceed();
        }
        try {
            $result = $call->proceed();
        } catch (Exception $error) {
            throw Standing::isCleaningUp() ? new CancelledError('The task was cancelled') : $error;
        }
        return Standing::isCleaningUp() ? throw new CancelledError('The task was cancelled') : $result;
    }
}
