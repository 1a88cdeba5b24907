<?php

declare(strict_types=1);

namespace Bench\Contender;

use Closure;
use Fiber;

final class Userland implements Channels, Server, Tasks
{
    private readonly UserlandLoop $loop;

    public function __construct()
    {
        $this->loop = new UserlandLoop();
    }

    public function together(int $count, Closure $task): void
    {
        for ($i = 0; $i < $count; $i++) {
            $this->loop->spawn($task);
        }
        $this->loop->run();
    }

    public function yielder(int $times, int &$finished): Closure
    {
        $ready = $this->loop->ready;
        return static function () use ($ready, $times, &$finished): void {
            $self = Fiber::getCurrent();
            for ($i = 0; $i < $times; $i++) {
                $ready->enqueue($self);
                Fiber::suspend();
            }
            $finished++;
        };
    }

    public function sleeper(): Closure
    {
        return $this->loop->sleep(...);
    }

    public function bounce(int $roundTrips): int
    {
        [$there, $back, $counter] = [new UserlandChannel($this->loop, 1), new UserlandChannel($this->loop, 1), 0];
        $this->loop->spawn(static function () use ($there, $back, $roundTrips): void {
            for ($i = 0; $i < $roundTrips; $i++) {
                $back->send($there->receive() + 1);
            }
        });
        $this->together(1, static function () use ($there, $back, $roundTrips, &$counter): void {
            for ($i = 0; $i < $roundTrips; $i++) {
                $there->send($counter);
                $counter = $back->receive();
            }
        });
        return $counter;
    }

    public function stream(int $items, int $capacity): int
    {
        [$channel, $sum] = [new UserlandChannel($this->loop, $capacity), 0];
        $this->loop->spawn(static function () use ($channel, $items): void {
            for ($i = 0; $i < $items; $i++) {
                $channel->send(1);
            }
        });
        $this->together(1, static function () use ($channel, $items, &$sum): void {
            for ($i = 0; $i < $items; $i++) {
                $sum += $channel->receive();
            }
        });
        return $sum;
    }

    public function serve(?string $reply): void
    {
        $loop = $this->loop;
        $this->together(1, static function () use ($loop, $reply): void {
            $listener = Listener::open();
            while (true) {
                $loop->waitReadable($listener);
                $connection = Listener::accept($listener);
                $loop->spawn(static function () use ($loop, $connection, $reply): void {
                    $loop->waitReadable($connection);
                    while (($data = fread($connection, Listener::READ_SIZE)) !== '') {
                        fwrite($connection, $reply ?? $data);
                        $loop->waitReadable($connection);
                    }
                });
            }
        });
    }
}
