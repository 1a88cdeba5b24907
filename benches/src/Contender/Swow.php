<?php

declare(strict_types=1);

namespace Bench\Contender;

use Closure;
use SplQueue;
use Swow\Channel;
use Swow\Coroutine;
use Swow\Socket;

use function Swow\Sync\waitAll;

final class Swow extends PushPop
{
    /** @var SplQueue<Coroutine> Swow has no ready queue, and this is faster than sleep(0). */
    private readonly SplQueue $yielded;

    public function __construct()
    {
        $this->yielded = new SplQueue();
    }

    public function together(int $count, Closure $task): void
    {
        for ($i = 0; $i < $count; $i++) {
            Coroutine::run($task);
        }
        $yielded = $this->yielded;
        while (!$yielded->isEmpty()) {
            $yielded->dequeue()->resume();
        }
        waitAll();
    }

    public function yielder(int $times, int &$finished): Closure
    {
        $yielded = $this->yielded;
        return static function () use ($yielded, $times, &$finished): void {
            $self = Coroutine::getCurrent();
            for ($i = 0; $i < $times; $i++) {
                $yielded->enqueue($self);
                Coroutine::yield();
            }
            $finished++;
        };
    }

    public function sleeper(): Closure
    {
        return static fn(float $seconds): int => \msleep((int) \round($seconds * 1000));
    }

    public function serve(?string $reply): void
    {
        $listener = (new Socket(Socket::TYPE_TCP))
            ->bind('127.0.0.1')
            ->listen(Listener::BACKLOG);
        Listener::announce($listener->getSockPort());
        while (true) {
            $connection = $listener->accept();
            Coroutine::run(static function () use ($connection, $reply): void {
                while (($data = $connection->recvString(Listener::READ_SIZE)) !== '') {
                    $connection->send($reply ?? $data);
                }
            });
        }
    }

    protected function start(Closure $task): void
    {
        Coroutine::run($task);
    }

    protected function channel(int $capacity): object
    {
        return new Channel($capacity);
    }
}
