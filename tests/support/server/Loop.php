<?php

declare(strict_types=1);

/** Plain Fibers on stream_select, so that the test server does not depend on what it tests. */
final class Loop
{
    /** @var array<int, resource> */
    private array $reading = [];

    /** @var array<int, resource> */
    private array $writing = [];

    /** @var array<int, Closure(): bool> */
    private array $conditions = [];

    /** @var array<int, Fiber> */
    private array $parked = [];

    public function spawn(Closure $body): void
    {
        (new Fiber($body))->start();
    }

    public function awaitReadable(mixed $stream): void
    {
        $this->reading[spl_object_id(Fiber::getCurrent())] = $stream;
        $this->park();
    }

    public function awaitWritable(mixed $stream): void
    {
        $this->writing[spl_object_id(Fiber::getCurrent())] = $stream;
        $this->park();
    }

    /** @param Closure(): bool $condition */
    public function awaitCondition(Closure $condition): void
    {
        $this->conditions[spl_object_id(Fiber::getCurrent())] = $condition;
        $this->park();
    }

    public function run(): never
    {
        while (true) {
            [$readable, $writable, $none] = [$this->reading, $this->writing, null];
            stream_select(
                $readable,
                $writable,
                $none,
                $this->conditions === [] ? null : 0,
                $this->conditions === [] ? null : 5000,
            );
            $this->resume($readable + $writable);
            $this->resume(array_filter($this->conditions, static fn(Closure $condition): bool => $condition()));
        }
    }

    private function park(): void
    {
        $this->parked[spl_object_id(Fiber::getCurrent())] = Fiber::getCurrent();
        Fiber::suspend();
    }

    /** @param array<int, mixed> $ready */
    private function resume(array $ready): void
    {
        foreach (array_keys($ready) as $id) {
            $fiber = $this->parked[$id];
            unset($this->parked[$id], $this->reading[$id], $this->writing[$id], $this->conditions[$id]);
            $fiber->resume();
        }
    }
}
