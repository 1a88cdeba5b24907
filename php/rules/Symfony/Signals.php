<?php

declare(strict_types=1);

namespace Scheduler\Rules\Symfony;

use Scheduler\Internal\Standing;

/** Messenger holds signals back while it polls a database. In a task, that would hold them back from all others. */
final class Signals
{
    private static bool $wereAsync = false;

    public static function remember(): void
    {
        self::$wereAsync =
            Standing::kinship() !== null && \function_exists('pcntl_async_signals') && pcntl_async_signals();
    }

    public static function restore(): void
    {
        if (self::$wereAsync) {
            self::$wereAsync = false;
            pcntl_async_signals(true);
        }
    }
}
