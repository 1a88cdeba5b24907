<?php

declare(strict_types=1);

namespace Bench\Contender;

use Closure;
use Fiber;
use SplMinHeap;
use SplQueue;

/** The scheduler that people write by hand. A task that suspends must first have arranged to be made ready. */
final class UserlandLoop
{
    /** @var SplQueue<Fiber> */
    public readonly SplQueue $ready;
    /** @var SplMinHeap<array{int, int, Fiber}> Deadline, tie-breaker, sleeper. */
    private readonly SplMinHeap $timers;
    private int $timersMade = 0;
    /** @var array<int, resource> */
    private array $streams = [];
    /** @var array<int, Fiber> By the same keys as the streams. */
    private array $readers = [];

    public function __construct()
    {
        $this->ready = new SplQueue();
        $this->timers = new SplMinHeap();
    }

    public function spawn(Closure $task): void
    {
        $this->ready->enqueue(new Fiber($task));
    }

    public function sleep(float $seconds): void
    {
        $this->timers->insert([hrtime(true) + (int) ($seconds * 1e9), $this->timersMade++, Fiber::getCurrent()]);
        Fiber::suspend();
    }

    /** @param resource $stream */
    public function waitReadable($stream): void
    {
        $this->streams[(int) $stream] = $stream;
        $this->readers[(int) $stream] = Fiber::getCurrent();
        Fiber::suspend();
    }

    public function run(): void
    {
        $ready = $this->ready;
        do {
            while (!$ready->isEmpty()) {
                $fiber = $ready->dequeue();
                $fiber->isStarted() ? $fiber->resume() : $fiber->start();
            }
        } while ($this->wait());
    }

    /** False if there is nothing to wait for. */
    private function wait(): bool
    {
        $microseconds = $this->timers->isEmpty() ? null : max(0, intdiv($this->timers->top()[0] - hrtime(true), 1000));
        if ($this->streams === [] && $microseconds === null) {
            return false;
        }
        $this->streams === [] ? usleep($microseconds) : $this->select($microseconds);
        $now = hrtime(true);
        while (!$this->timers->isEmpty() && $this->timers->top()[0] <= $now) {
            $this->ready->enqueue($this->timers->extract()[2]);
        }
        return true;
    }

    private function select(?int $microseconds): void
    {
        [$readable, $none] = [$this->streams, null];
        stream_select($readable, $none, $none, $microseconds === null ? null : 0, $microseconds);
        foreach ($readable as $key => $_) {
            $this->ready->enqueue($this->readers[$key]);
            unset($this->streams[$key], $this->readers[$key]);
        }
    }
}
