<?php

// Declares what php/src uses of Revolt, for the analyser. Never loaded.

declare(strict_types=1);

namespace Revolt\EventLoop;

use Closure;
use Throwable;

interface Driver
{
    public function run(): void;

    public function stop(): void;

    public function isRunning(): bool;

    /** @return Suspension<mixed> */
    public function getSuspension(): Suspension;

    public function queue(Closure $closure, mixed ...$args): void;

    public function defer(Closure $closure): string;

    public function delay(float $delay, Closure $closure): string;

    public function repeat(float $interval, Closure $closure): string;

    public function onReadable(mixed $stream, Closure $closure): string;

    public function onWritable(mixed $stream, Closure $closure): string;

    public function onSignal(int $signal, Closure $closure): string;

    public function enable(string $callbackId): string;

    public function disable(string $callbackId): string;

    public function cancel(string $callbackId): void;

    public function reference(string $callbackId): string;

    public function unreference(string $callbackId): string;

    /** @param null|Closure(Throwable): void $errorHandler */
    public function setErrorHandler(?Closure $errorHandler): void;

    public function getErrorHandler(): ?Closure;

    public function getHandle(): mixed;

    public function getIdentifiers(): array;

    public function getType(string $callbackId): CallbackType;

    public function isEnabled(string $callbackId): bool;

    public function isReferenced(string $callbackId): bool;

    public function __debugInfo(): array;
}
