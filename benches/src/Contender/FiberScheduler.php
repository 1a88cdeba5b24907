<?php

declare(strict_types=1);

namespace Bench\Contender;

use Closure;
use Scheduler;
use Scheduler\Channel;
use Scheduler\Pool;

final class FiberScheduler implements Channels, Pools, Server
{
    private readonly Scheduler $scheduler;

    public function __construct()
    {
        $this->scheduler = new Scheduler();
    }

    public function together(int $count, Closure $task): void
    {
        $scheduler = $this->scheduler;
        for ($i = 0; $i < $count; $i++) {
            $scheduler->spawn($task);
        }
        $scheduler->run();
    }

    public function yielder(int $times, int &$finished): Closure
    {
        $scheduler = $this->scheduler;
        return static function () use ($scheduler, $times, &$finished): void {
            for ($i = 0; $i < $times; $i++) {
                $scheduler->yield();
            }
            $finished++;
        };
    }

    public function sleeper(): Closure
    {
        return $this->scheduler->sleep(...);
    }

    public function bounce(int $roundTrips): int
    {
        [$there, $back] = [new Channel(), new Channel()];
        $this->scheduler->spawn(static function () use ($there, $back, $roundTrips): void {
            for ($i = 0; $i < $roundTrips; $i++) {
                $back->send($there->receive() + 1);
            }
        });
        return $this->scheduler->spawn(static function () use ($there, $back, $roundTrips): int {
            $counter = 0;
            for ($i = 0; $i < $roundTrips; $i++) {
                $there->send($counter);
                $counter = $back->receive();
            }
            return $counter;
        })->await();
    }

    public function stream(int $items, int $capacity): int
    {
        $channel = new Channel($capacity);
        $this->scheduler->spawn(static function () use ($channel, $items): void {
            for ($i = 0; $i < $items; $i++) {
                $channel->send(1);
            }
        });
        return $this->scheduler->spawn(static function () use ($channel, $items): int {
            $sum = 0;
            for ($i = 0; $i < $items; $i++) {
                $sum += $channel->receive();
            }
            return $sum;
        })->await();
    }

    public function lender(Closure $create, int $max): Closure
    {
        return (new Pool($create, $max))->with(...);
    }

    public function serve(?string $reply): void
    {
        $scheduler = $this->scheduler;
        $listener = Listener::open();
        while ($scheduler->waitReadable($listener)) {
            $connection = Listener::accept($listener);
            $scheduler->spawn(static function () use ($scheduler, $connection, $reply): void {
                while ($scheduler->waitReadable($connection) && ($data = fread($connection, Listener::READ_SIZE))) {
                    fwrite($connection, $reply ?? $data);
                }
            });
        }
    }
}
