<?php

declare(strict_types=1);

namespace Bench\Contender;

use Closure;

/** What Swoole and Swow share: coroutines that start at once, and channels with push() and pop(). */
abstract class PushPop implements Channels, Pools, Server
{
    abstract protected function start(Closure $task): void;

    abstract protected function channel(int $capacity): object;

    public function bounce(int $roundTrips): int
    {
        [$there, $back, $counter] = [$this->channel(0), $this->channel(0), 0];
        $this->start(static function () use ($there, $back, $roundTrips): void {
            for ($i = 0; $i < $roundTrips; $i++) {
                $back->push($there->pop() + 1);
            }
        });
        $this->together(1, static function () use ($there, $back, $roundTrips, &$counter): void {
            for ($i = 0; $i < $roundTrips; $i++) {
                $there->push($counter);
                $counter = $back->pop();
            }
        });
        return $counter;
    }

    public function stream(int $items, int $capacity): int
    {
        [$channel, $sum] = [$this->channel($capacity), 0];
        $this->start(static function () use ($channel, $items): void {
            for ($i = 0; $i < $items; $i++) {
                $channel->push(1);
            }
        });
        $this->together(1, static function () use ($channel, $items, &$sum): void {
            for ($i = 0; $i < $items; $i++) {
                $sum += $channel->pop();
            }
        });
        return $sum;
    }

    public function lender(Closure $create, int $max): Closure
    {
        [$idle, $made] = [$this->channel($max), 0];
        return static function (Closure $borrower) use ($idle, $create, $max, &$made): int {
            $resource = $made++ < $max ? $create() : $idle->pop();
            try {
                return $borrower($resource);
            } finally {
                $idle->push($resource);
            }
        };
    }
}
