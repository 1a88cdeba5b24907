<?php

// Declares what php/src uses of Revolt, for the analyser. Never loaded.

declare(strict_types=1);

namespace Revolt\EventLoop;

use Closure;
use Error;
use Throwable;

final class UncaughtThrowable extends Error
{
    /** @mago-expect analysis:missing-return-statement */
    public static function throwingCallback(Closure $closure, Throwable $previous): self {}

    /** @mago-expect analysis:missing-return-statement */
    public static function throwingErrorHandler(Closure $closure, Throwable $previous): self {}
}
