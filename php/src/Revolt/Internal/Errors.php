<?php

declare(strict_types=1);

namespace Scheduler\Revolt\Internal;

use Closure;
use Revolt\EventLoop\UncaughtThrowable;
use Throwable;

/**
 * Gives what a callback threw to the user's handler.
 *
 * @internal
 */
final class Errors
{
    /** @var null|Closure(Throwable): void */
    public ?Closure $handler = null;

    /** @param Closure(UncaughtThrowable): void $escape Gets what no handler dealt with. */
    public function __construct(
        private readonly Closure $escape,
    ) {}

    public function handle(Throwable $error, Closure $source): void
    {
        $handler = $this->handler;
        if ($handler === null) {
            ($this->escape)(self::asUncaught($error) ?? UncaughtThrowable::throwingCallback($source, $error));

            return;
        }

        try {
            $handler($error);
        } catch (Throwable $failure) {
            ($this->escape)(self::asUncaught($failure) ?? UncaughtThrowable::throwingErrorHandler($handler, $failure));
        }
    }

    private static function asUncaught(Throwable $error): ?UncaughtThrowable
    {
        return $error instanceof UncaughtThrowable ? $error : null;
    }
}
