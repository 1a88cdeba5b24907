<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use RuntimeException;
use Throwable;

/** A message was still being handled at the worker's `--timeout`. The previous error shows where it was waiting. */
final class MessageTimeoutException extends RuntimeException
{
    public function __construct(string $class, float $seconds, ?Throwable $previous = null)
    {
        parent::__construct("{$class} was not handled within the worker's timeout of {$seconds} s.", 0, $previous);
    }
}
