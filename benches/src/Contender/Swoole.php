<?php

declare(strict_types=1);

namespace Bench\Contender;

use Closure;
use SplQueue;
use Swoole\Coroutine;
use Swoole\Event;
use Swoole\Runtime;

final class Swoole extends PushPop
{
    /** @var SplQueue<int> Swoole has no ready queue, and this is faster than yielding through its event loop. */
    private readonly SplQueue $yielded;

    public function __construct()
    {
        $this->yielded = new SplQueue();
        Coroutine::set(['max_coroutine' => 10_000_000]);
        Runtime::enableCoroutine(SWOOLE_HOOK_ALL);
    }

    public function together(int $count, Closure $task): void
    {
        for ($i = 0; $i < $count; $i++) {
            Coroutine::create($task);
        }
        $yielded = $this->yielded;
        while (!$yielded->isEmpty()) {
            Coroutine::resume($yielded->dequeue());
        }
        if (Coroutine::stats()['coroutine_num'] > 0) {
            Event::wait();
        }
    }

    public function yielder(int $times, int &$finished): Closure
    {
        $yielded = $this->yielded;
        return static function () use ($yielded, $times, &$finished): void {
            $self = Coroutine::getCid();
            for ($i = 0; $i < $times; $i++) {
                $yielded->enqueue($self);
                Coroutine::yield();
            }
            $finished++;
        };
    }

    public function sleeper(): Closure
    {
        return Coroutine::sleep(...);
    }

    public function serve(?string $reply): void
    {
        $this->together(1, static function () use ($reply): void {
            $listener = new Coroutine\Socket(AF_INET, SOCK_STREAM);
            $listener->bind('127.0.0.1');
            $listener->listen(Listener::BACKLOG);
            Listener::announce($listener->getsockname()['port']);
            while (($connection = $listener->accept(-1)) !== false) {
                Coroutine::create(static function () use ($connection, $reply): void {
                    while (($data = $connection->recv(Listener::READ_SIZE, -1)) !== '') {
                        $connection->send($reply ?? $data);
                    }
                });
            }
        });
    }

    protected function start(Closure $task): void
    {
        Coroutine::create($task);
    }

    protected function channel(int $capacity): object
    {
        return new Coroutine\Channel(max(1, $capacity));
    }
}
