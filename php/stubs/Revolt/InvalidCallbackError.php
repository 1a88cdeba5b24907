<?php

// Declares what php/src uses of Revolt, for the analyser. Never loaded.

declare(strict_types=1);

namespace Revolt\EventLoop;

use Closure;
use Error;

final class InvalidCallbackError extends Error
{
    /** @mago-expect analysis:missing-return-statement */
    public static function nonNullReturn(string $callbackId, Closure $closure): self {}

    /** @mago-expect analysis:missing-return-statement */
    public static function invalidIdentifier(string $callbackId): self {}
}
