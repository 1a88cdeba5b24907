<?php

declare(strict_types=1);

namespace Scheduler\Revolt;

use Closure;
use Fiber;
use Override;
use Revolt\EventLoop;
use Revolt\EventLoop\CallbackType;
use Scheduler\Revolt\Internal\Callback;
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
    private Loop $loop;

    /** @var WeakMap<object, WeakReference<Suspension>> By Fiber. This driver stands for the main program. */
    private WeakMap $suspensions;

    public function __construct()
    {
        $this->loop = new Loop();
        $this->suspensions = new WeakMap();
    }

    #[Override]
    public function run(): void
    {
        $this->loop()->run();
    }

    #[Override]
    public function stop(): void
    {
        $this->loop()->stop();
    }

    #[Override]
    public function isRunning(): bool
    {
        return $this->loop()->isRunning();
    }

    #[Override]
    public function getSuspension(): EventLoop\Suspension
    {
        $loop = $this->loop();
        $owner = Fiber::getCurrent() ?? $this;
        $suspension = ($this->suspensions[$owner] ?? null)?->get();
        if ($suspension === null || $suspension->isAbandoned()) {
            $suspension = new Suspension($loop);
            $this->suspensions[$owner] = WeakReference::create($suspension);
        }

        return $suspension;
    }

    #[Override]
    public function queue(Closure $closure, mixed ...$args): void
    {
        $this->loop()->workers->queue(new Job($closure, $args));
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
        $loop = $this->loop();
        $loop->callbacks->enable($loop->callbacks->get($callbackId));
        $loop->workers->start();

        return $callbackId;
    }

    #[Override]
    public function disable(string $callbackId): string
    {
        $loop = $this->loop();
        $callback = $loop->callbacks->find($callbackId);
        if ($callback !== null) {
            $loop->callbacks->disable($callback);
            $loop->wake();
        }

        return $callbackId;
    }

    #[Override]
    public function cancel(string $callbackId): void
    {
        $loop = $this->loop();
        $callback = $loop->callbacks->find($callbackId);
        if ($callback !== null) {
            $loop->callbacks->remove($callback);
            $loop->wake();
        }
    }

    #[Override]
    public function reference(string $callbackId): string
    {
        $loop = $this->loop();
        $loop->callbacks->setReferenced($loop->callbacks->get($callbackId), true);

        return $callbackId;
    }

    #[Override]
    public function unreference(string $callbackId): string
    {
        $loop = $this->loop();
        $callback = $loop->callbacks->find($callbackId);
        if ($callback !== null) {
            $loop->callbacks->setReferenced($callback, false);
            $loop->wake();
        }

        return $callbackId;
    }

    #[Override]
    public function setErrorHandler(?Closure $errorHandler): void
    {
        $this->loop()->errors->handler = $errorHandler;
    }

    /** @return null|Closure(Throwable): void */
    #[Override]
    public function getErrorHandler(): ?Closure
    {
        return $this->loop()->errors->handler;
    }

    #[Override]
    public function getHandle(): null
    {
        return null;
    }

    /** @return list<string> */
    #[Override]
    public function getIdentifiers(): array
    {
        return array_keys($this->loop()->callbacks->all());
    }

    #[Override]
    public function getType(string $callbackId): CallbackType
    {
        return $this->loop()->callbacks->get($callbackId)->type;
    }

    #[Override]
    public function isEnabled(string $callbackId): bool
    {
        return $this->loop()->callbacks->get($callbackId)->enabled;
    }

    #[Override]
    public function isReferenced(string $callbackId): bool
    {
        return $this->loop()->callbacks->get($callbackId)->referenced;
    }

    /** @return array<string, array{type: CallbackType, enabled: bool, referenced: bool}> */
    #[Override]
    public function __debugInfo(): array
    {
        return array_map(static fn(Callback $callback): array => [
            'type' => $callback->type,
            'enabled' => $callback->enabled,
            'referenced' => $callback->referenced,
        ], $this->loop()->callbacks->all());
    }

    /** exit(), a fatal error or a fork ends all tasks at any point, yet what runs afterwards may use Revolt. */
    private function loop(): Loop
    {
        if ($this->loop->workers->areLost()) {
            $loop = new Loop();
            // Read only now: unwinding the lost tasks may have come here too.
            $loop->takeOver($this->loop);
            $this->loop = $loop;
            $this->suspensions = new WeakMap();
        }

        return $this->loop;
    }

    private function add(Callback $callback): string
    {
        $loop = $this->loop();
        $loop->callbacks->add($callback);
        $loop->workers->start();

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
