<?php

declare(strict_types=1);

require_once __DIR__ . '/hooks.php';
require_once __DIR__ . '/../../support/CuttingProxy.php';

/** Holds back a server's replies, for one that has no command that waits. It runs as tasks of this process. */
final class HoldingProxy implements Latch
{
    public readonly int $port;

    private ?Scheduler\Deferred $opened = null;
    private int $held = 0;
    private string $from = '';

    public function __construct(int $upstream, bool $isOpen = false)
    {
        $this->port = acceptInBackground(fn(mixed $near) => relay(
            $near,
            connectToLoopback($upstream),
            $this->hold(...),
        ));
        if (!$isOpen) {
            $this->close();
        }
    }

    /** @param string $from Only replies that contain this are held. */
    public function close(string $from = ''): void
    {
        [$this->opened, $this->held, $this->from] = [new Scheduler\Deferred(), 0, $from];
    }

    public function arrived(): int
    {
        return $this->held;
    }

    public function open(): void
    {
        $this->opened?->resolve();
        $this->opened = null;
    }

    private function hold(string $reply): string
    {
        if ($this->opened !== null && $reply !== '' && str_contains($reply, $this->from)) {
            $this->held++;
            $this->opened->await();
        }

        return $reply;
    }
}
