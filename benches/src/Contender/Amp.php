<?php

declare(strict_types=1);

namespace Bench\Contender;

use Amp\Pipeline\Queue;
use Closure;
use Revolt\EventLoop;

use function Amp\async;
use function Amp\delay;

final class Amp extends Revolt implements Channels
{
    public function __construct()
    {
        foreach (['functions', 'Future/functions', 'Internal/functions'] as $file) {
            require_once getenv('BENCH_AMP') . "/src/{$file}.php";
        }
    }

    public function together(int $count, Closure $task): void
    {
        for ($i = 0; $i < $count; $i++) {
            async($task);
        }
        EventLoop::run();
    }

    public function sleeper(): Closure
    {
        return delay(...);
    }

    public function bounce(int $roundTrips): int
    {
        [$there, $back] = [new Queue(), new Queue()];
        async(static function () use ($there, $back): void {
            foreach ($there->iterate() as $counter) {
                $back->push($counter + 1);
            }
            $back->complete();
        });
        return async(static function () use ($there, $back, $roundTrips): int {
            [$replies, $counter] = [$back->iterate(), 0];
            for ($i = 0; $i < $roundTrips; $i++) {
                $there->push($counter);
                $replies->continue();
                $counter = $replies->getValue();
            }
            $there->complete();
            return $counter;
        })->await();
    }

    public function stream(int $items, int $capacity): int
    {
        $queue = new Queue($capacity);
        async(static function () use ($queue, $items): void {
            for ($i = 0; $i < $items; $i++) {
                $queue->push(1);
            }
            $queue->complete();
        });
        return async(static function () use ($queue): int {
            $sum = 0;
            foreach ($queue->iterate() as $item) {
                $sum += $item;
            }
            return $sum;
        })->await();
    }

    /** A task for each connection, woken by a watcher that stays registered. */
    protected function answer($connection, ?string $reply): void
    {
        async(static function () use ($connection, $reply): void {
            $suspension = EventLoop::getSuspension();
            $watcher = EventLoop::onReadable($connection, $suspension->resume(...));
            while ($suspension->suspend() && ($data = fread($connection, Listener::READ_SIZE))) {
                fwrite($connection, $reply ?? $data);
            }
            EventLoop::cancel($watcher);
        });
    }
}
