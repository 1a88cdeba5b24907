<?php

declare(strict_types=1);

namespace Bench\Contender;

use Closure;
use Revolt\EventLoop;

/** Callbacks where they will do, as they are Revolt's fastest idiom. */
class Revolt implements Server, Tasks
{
    public function together(int $count, Closure $task): void
    {
        for ($i = 0; $i < $count; $i++) {
            EventLoop::queue($task);
        }
        EventLoop::run();
    }

    public function yielder(int $times, int &$finished): Closure
    {
        return static function () use ($times, &$finished): void {
            $suspension = EventLoop::getSuspension();
            for ($i = 0; $i < $times; $i++) {
                EventLoop::queue($suspension->resume(...));
                $suspension->suspend();
            }
            $finished++;
        };
    }

    public function sleeper(): Closure
    {
        return static function (float $seconds): void {
            $suspension = EventLoop::getSuspension();
            EventLoop::delay($seconds, $suspension->resume(...));
            $suspension->suspend();
        };
    }

    public function serve(?string $reply): void
    {
        $listener = Listener::open();
        EventLoop::onReadable($listener, fn() => $this->answer(Listener::accept($listener), $reply));
        EventLoop::run();
    }

    /** @param resource $connection */
    protected function answer($connection, ?string $reply): void
    {
        EventLoop::onReadable($connection, static function (string $watcher) use ($connection, $reply): void {
            $data = fread($connection, Listener::READ_SIZE);
            $data ? fwrite($connection, $reply ?? $data) : EventLoop::cancel($watcher);
        });
    }
}
