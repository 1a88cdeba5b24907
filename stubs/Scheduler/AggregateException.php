<?php

declare(strict_types=1);

namespace Scheduler;

use RuntimeException;
use Throwable;

/** No task of {@see \Scheduler::any()} succeeded. */
class AggregateException extends RuntimeException
{
    /** @return array<array-key, Throwable> Each failure, under its task's key. */
    public function errors(): array {}
}
