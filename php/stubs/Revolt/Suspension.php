<?php

// Declares what php/src uses of Revolt, for the analyser. Never loaded.

declare(strict_types=1);

namespace Revolt\EventLoop;

use Throwable;

/** @template T */
interface Suspension
{
    /** @return T */
    public function suspend(): mixed;

    /** @param T $value */
    public function resume(mixed $value = null): void;

    public function throw(Throwable $throwable): void;
}
