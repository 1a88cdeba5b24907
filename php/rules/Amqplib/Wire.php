<?php

declare(strict_types=1);

namespace Scheduler\Rules\Amqplib;

use Closure;
use PhpAmqpLib\Connection\AbstractConnection;
use PhpAmqpLib\Exception\AMQPConnectionClosedException;
use PhpAmqpLib\Exception\AMQPNoDataException;
use PhpAmqpLib\Exception\AMQPTimeoutException;
use Scheduler\CancelledError;
use Scheduler\Deferred;
use Scheduler\Rules\Call;
use Scheduler\Rules\Lock;
use Scheduler\Rules\Members;
use Scheduler\Task;
use Scheduler\TimeoutException;
use WeakMap;

/**
 * One connection's socket. Tasks write whole frames by turns. One of them reads, and the library queues each frame
 * for its channel, where the others find theirs.
 */
final class Wire
{
    /** @var ?WeakMap<object, self> By the library's object for I/O. */
    private static ?WeakMap $all = null;
    /** The task that reads, or this for code outside tasks. */
    private ?object $reader = null;
    private ?Deferred $change = null;
    private int $writers = 0;
    /** @var array<int, int> How many frames have come for each channel. */
    private array $frames = [];

    public static function of(AbstractConnection $connection): self
    {
        return self::over(Members::get($connection, 'io'));
    }

    /** Closes the connection if the code is cancelled: it may have left half a frame, a reply or a subscription. */
    public static function closingIfCancelled(AbstractConnection $connection, Closure $fn): mixed
    {
        try {
            return $fn();
        } catch (CancelledError $error) {
            Members::invoke($connection, 'do_close');
            throw $error;
        }
    }

    public static function write(Call $call): mixed
    {
        $write = static fn(): mixed => self::closingIfCancelled($call->object, $call->proceed(...));
        return self::of($call->object)->writing($write);
    }

    /** Any other frame does as well as a heartbeat, and a signal handler cannot wait. */
    public static function heartbeat(Call $call): mixed
    {
        $wire = self::over($call->object);
        return $wire->writers > 0 ? null : $wire->writing($call->proceed(...));
    }

    public static function nextFrame(Call $call): mixed
    {
        [$wire, $id] = [self::of($call->object), $call->argument(0)];
        $queue = static fn(): ?object => isset($call->object->channels[$id])
            ? Members::get($call->object->channels[$id], 'frame_queue')
            : null;
        $hasFrame = static fn(): bool => $queue()?->isEmpty() === false;
        $call->arguments[1] = $wire->waitWhileOtherReads($hasFrame, $call->argument(1, 0));
        if ($hasFrame()) {
            return $queue()->dequeue();
        }
        [$outer, $wire->reader] = [$wire->reader, Task::current() ?? $wire];
        try {
            return $call->proceed();
        } finally {
            $wire->reader = $outer;
            $wire->announce();
        }
    }

    /** The library queues the frame before any other task runs. */
    public static function received(Call $call, mixed $frame): void
    {
        [$wire, $id] = [self::of($call->object), \is_array($frame) ? $frame[1] : $frame->getChannel()];
        $wire->frames[$id] = $wire->framesFor($id) + 1;
        $wire->announce();
    }

    /** Another task may read the server's confirmation, and close the socket for it. */
    public static function close(Call $call): mixed
    {
        $isShared = self::of($call->object)->isReadByOther();
        try {
            return $call->proceed();
        } catch (AMQPConnectionClosedException $error) {
            return $isShared ? null : throw $error;
        }
    }

    public function framesFor(int $channel): int
    {
        return $this->frames[$channel] ?? 0;
    }

    public function writing(Closure $fn): mixed
    {
        $this->writers++;
        try {
            return Lock::with($this, $fn);
        } finally {
            $this->writers--;
        }
    }

    /**
     * @param Closure(): bool $isDone
     * @param int|float|null $timeout As in the library: null for no wait, and 0 for no limit.
     * @return int|float|null What is left of it.
     */
    public function waitWhileOtherReads(Closure $isDone, int|float|null $timeout): int|float|null
    {
        [$left, $began] = [$timeout, hrtime(true)];
        while ($this->isReadByOther() && !$isDone()) {
            if ($timeout === null) {
                throw new AMQPNoDataException('No data is ready to read');
            }
            try {
                ($this->change ??= new Deferred())->await($timeout > 0 ? $left : null);
            } catch (TimeoutException) {
                throw new AMQPTimeoutException(
                    "The connection timed out after {$timeout} sec while awaiting incoming data",
                );
            }
            $left = $timeout > 0 ? max($timeout - ((hrtime(true) - $began) / 1e9), 1e-6) : $timeout;
        }
        return $left;
    }

    private static function over(object $io): self
    {
        self::$all ??= new WeakMap();
        return self::$all[$io] ??= new self();
    }

    private function isReadByOther(): bool
    {
        return $this->reader !== null && $this->reader !== (Task::current() ?? $this);
    }

    private function announce(): void
    {
        [$change, $this->change] = [$this->change, null];
        $change?->resolve();
    }
}
