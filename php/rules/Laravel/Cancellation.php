<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use ReflectionFunction;
use Scheduler\CancelledError;
use Scheduler\Rules\Call;

/** The helpers that catch every Throwable must not carry on after a deadline. */
final class Cancellation
{
    public static function endRetries(Call $call): void
    {
        if (!self::isLaravels('retry', 'support')) {
            return;
        }
        $when = $call->argument(3);
        $call->arguments[2] = $call->argument(2, 0);
        $call->arguments[3] = static fn(mixed $error): bool => (
            !$error instanceof CancelledError
            && (!$when || $when($error))
        );
    }

    public static function passRescue(Call $call): mixed
    {
        if (!self::isLaravels('rescue', 'foundation')) {
            return $call->proceed();
        }
        [$callback, $cancellation] = [$call->argument(0), null];
        $call->arguments[0] = static function () use ($callback, &$cancellation): mixed {
            try {
                return $callback();
            } catch (CancelledError $error) {
                return $cancellation = $error;
            }
        };
        $result = $call->proceed();
        return $cancellation === null ? $result : throw $cancellation;
    }

    /** Any program may have a function of that name. */
    private static function isLaravels(string $function, string $component): bool
    {
        $file = strtolower((string) (new ReflectionFunction($function))->getFileName());
        return str_ends_with($file, "illuminate/{$component}/helpers.php");
    }
}
