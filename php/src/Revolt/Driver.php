<?php

declare(strict_types=1);

namespace Scheduler\Revolt;

use Closure;
use Fiber;
use Override;
use Revolt\EventLoop;
use Revolt\EventLoop\CallbackType;
use Scheduler;
use Scheduler\Revolt\Internal\Callback;
use Scheduler\Revolt\Internal\Callbacks;
use Scheduler\Revolt\Internal\Job;
use Scheduler\Revolt\Internal\Loop;
use Scheduler\Revolt\Internal\Suspension;
use Throwable;
use TypeError;
use ValueError;
use WeakMap;
use WeakReference;

/**
 * Revolt's driver on the scheduler's loop. Choose it with REVOLT_DRIVER or EventLoop::setDriver().
 *
 * Callbacks run in tasks, whenever any wait drives the loop, so a blocking call in one parks only that callback.
 *
 * @mago-expect lint:too-many-methods Revolt's interface has this many.
 */
final class Driver implements EventLoop\Driver
{
    private readonly Scheduler $scheduler;
    private readonly Loop $loop;
    private readonly Callbacks $callbacks;

    /** @var WeakMap<object, WeakReference<Suspension>> By Fiber. This driver stands for the main program. */
    private WeakMap $suspensions;

    public function __construct()
    {
        $this->scheduler = new Scheduler(background: true);
        $this->loop = new Loop($this->scheduler);
        $this->callbacks = $this->loop->callbacks;
        $this->suspensions = new WeakMap();
    }

    #[Override]
    public function run(): void
    {
        $this->loop->run();
    }

    #[Override]
    public function stop(): void
    {
        $this->loop->stop();
    }

    #[Override]
    public function isRunning(): bool
    {
        return $this->loop->isRunning();
    }

    #[Override]
    public function getSuspension(): EventLoop\Suspension
    {
        $owner = Fiber::getCurrent() ?? $this;
        $suspension = ($this->suspensions[$owner] ?? null)?->get();
        if ($suspension === null || $suspension->isAbandoned()) {
            $suspension = new Suspension($this->loop);
            $this->suspensions[$owner] = WeakReference::create($suspension);
        }

        return $suspension;
    }

    #[Override]
    public function queue(Closure $closure, mixed ...$args): void
    {
        $this->loop->workers->queue(new Job($closure, $args));
    }

    #[Override]
    public function defer(Closure $closure): string
    {
        return $this->add(new Callback(CallbackType::Defer, $closure));
    }

    #[Override]
    public function delay(float $delay, Closure $closure): string
    {
        return $this->add(new Callback(CallbackType::Delay, $closure, interval: self::checkTime($delay)));
    }

    #[Override]
    public function repeat(float $interval, Closure $closure): string
    {
        return $this->add(new Callback(CallbackType::Repeat, $closure, interval: self::checkTime($interval)));
    }

    #[Override]
    public function onReadable(mixed $stream, Closure $closure): string
    {
        return $this->add(new Callback(CallbackType::Readable, $closure, stream: self::checkStream($stream)));
    }

    #[Override]
    public function onWritable(mixed $stream, Closure $closure): string
    {
        return $this->add(new Callback(CallbackType::Writable, $closure, stream: self::checkStream($stream)));
    }

    #[Override]
    public function onSignal(int $signal, Closure $closure): string
    {
        return $this->add(new Callback(CallbackType::Signal, $closure, signal: $signal));
    }

    #[Override]
    public function enable(string $callbackId): string
    {
        $this->callbacks->enable($this->callbacks->get($callbackId));
        $this->loop->workers->start();

        return $callbackId;
    }

    #[Override]
    public function disable(string $callbackId): string
    {
        $callback = $this->callbacks->find($callbackId);
        if ($callback !== null) {
            $this->callbacks->disable($callback);
            $this->loop->wake();
        }

        return $callbackId;
    }

    #[Override]
    public function cancel(string $callbackId): void
    {
        $callback = $this->callbacks->find($callbackId);
        if ($callback !== null) {
            $this->callbacks->remove($callback);
            $this->loop->wake();
        }
    }

    #[Override]
    public function reference(string $callbackId): string
    {
        $this->callbacks->setReferenced($this->callbacks->get($callbackId), true);

        return $callbackId;
    }

    #[Override]
    public function unreference(string $callbackId): string
    {
        $callback = $this->callbacks->find($callbackId);
        if ($callback !== null) {
            $this->callbacks->setReferenced($callback, false);
            $this->loop->wake();
        }

        return $callbackId;
    }

    #[Override]
    public function setErrorHandler(?Closure $errorHandler): void
    {
        $this->loop->errors->handler = $errorHandler;
    }

    /** @return null|Closure(Throwable): void */
    #[Override]
    public function getErrorHandler(): ?Closure
    {
        return $this->loop->errors->handler;
    }

    /** The scheduler whose tasks run the callbacks. */
    #[Override]
    public function getHandle(): Scheduler
    {
        return $this->scheduler;
    }

    /** @return list<string> */
    #[Override]
    public function getIdentifiers(): array
    {
        return array_keys($this->callbacks->all());
    }

    #[Override]
    public function getType(string $callbackId): CallbackType
    {
        return $this->callbacks->get($callbackId)->type;
    }

    #[Override]
    public function isEnabled(string $callbackId): bool
    {
        return $this->callbacks->get($callbackId)->enabled;
    }

    #[Override]
    public function isReferenced(string $callbackId): bool
    {
        return $this->callbacks->get($callbackId)->referenced;
    }

    /** @return array<string, array{type: CallbackType, enabled: bool, referenced: bool}> */
    #[Override]
    public function __debugInfo(): array
    {
        return array_map(static fn(Callback $callback): array => [
            'type' => $callback->type,
            'enabled' => $callback->enabled,
            'referenced' => $callback->referenced,
        ], $this->callbacks->all());
    }

    private function add(Callback $callback): string
    {
        $this->callbacks->add($callback);
        $this->loop->workers->start();

        return $callback->id;
    }

    private static function checkTime(float $seconds): float
    {
        return $seconds >= 0 ? $seconds : throw new ValueError('A delay or interval must be zero or more seconds');
    }

    /** @return resource */
    private static function checkStream(mixed $stream): mixed
    {
        return is_resource($stream)
            ? $stream
            : throw new TypeError('Expected an open stream, got ' . get_debug_type($stream));
    }
}
