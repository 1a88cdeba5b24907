<?php

declare(strict_types=1);

namespace Scheduler\Rules;

use Exception;
use Scheduler\CancelledError;
use Scheduler\TimeoutException;

/** For a method that wraps every Throwable. Wrapped, a cancellation would be taken for the library's own failure. */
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
}
