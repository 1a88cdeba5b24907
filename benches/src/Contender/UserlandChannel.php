<?php

declare(strict_types=1);

namespace Bench\Contender;

use Fiber;
use SplQueue;

/** For one sender and one receiver, of whom at most one can be waiting. */
final class UserlandChannel
{
    /** @var SplQueue<int> */
    private readonly SplQueue $buffer;
    private ?Fiber $waiter = null;

    public function __construct(
        private readonly UserlandLoop $loop,
        private readonly int $capacity,
    ) {
        $this->buffer = new SplQueue();
    }

    public function send(int $value): void
    {
        if ($this->buffer->count() === $this->capacity) {
            $this->park();
        }
        $this->buffer->enqueue($value);
        if ($this->waiter !== null) {
            $this->wake();
        }
    }

    public function receive(): int
    {
        if ($this->buffer->isEmpty()) {
            $this->park();
        }
        if ($this->waiter !== null) {
            $this->wake();
        }
        return $this->buffer->dequeue();
    }

    private function park(): void
    {
        $this->waiter = Fiber::getCurrent();
        Fiber::suspend();
    }

    private function wake(): void
    {
        $this->loop->ready->enqueue($this->waiter);
        $this->waiter = null;
    }
}
