<?php

// Declares what php/src uses of PHPUnit, for the analyser. Never loaded.

declare(strict_types=1);

namespace PHPUnit\Framework;

abstract class Assert
{
    final public static function assertSame(mixed $expected, mixed $actual, string $message = ''): void {}

    final public static function fail(string $message = ''): never
    {
        throw new AssertionFailedError($message);
    }
}
