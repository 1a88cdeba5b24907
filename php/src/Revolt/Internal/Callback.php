<?php

declare(strict_types=1);

namespace Scheduler\Revolt\Internal;

use Closure;
use Revolt\EventLoop\CallbackType;

/**
 * One registered callback and its state.
 *
 * @internal
 */
final class Callback
{
    private static int $created = 0;

    public readonly string $id;
    public bool $enabled = false;
    public bool $referenced = true;

    /** Enabled since before this tick, so it may be called. */
    public bool $active = false;

    /** Being called. A call that parks in blocking code must not be overtaken by a second call. */
    public bool $held = false;

    public float $deadline = INF;

    /** @param null|resource $stream */
    public function __construct(
        public readonly CallbackType $type,
        public readonly Closure $closure,
        public readonly float $interval = 0.0,
        public readonly mixed $stream = null,
        public readonly int $signal = 0,
    ) {
        $this->id = 'c' . ++self::$created;
    }

    /** @return list<mixed> */
    public function arguments(): array
    {
        return match ($this->type) {
            CallbackType::Readable, CallbackType::Writable => [$this->id, $this->stream],
            CallbackType::Signal => [$this->id, $this->signal],
            default => [$this->id],
        };
    }
}
