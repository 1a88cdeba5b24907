<?php

declare(strict_types=1);

namespace Scheduler;

use Throwable;

/**
 * A result that arrives later: the bridge from callbacks and promises. Settling it twice is an Error.
 *
 * @template T
 */
final class Deferred
{
    /** @param T $value */
    public function resolve(mixed $value = null): void {}

    public function reject(Throwable $error): void {}

    /**
     * Returns the value, or throws the rejection.
     *
     * @return T
     * @throws TimeoutException
     */
    public function await(?float $timeout = null): mixed {}

    public function isDone(): bool {}
}
