<?php

declare(strict_types=1);

namespace Bench\Contender;

use Swoole\Server as EventServer;

/** Swoole's fastest way to serve: one process, callbacks and no coroutines. */
final class SwooleCallbacks implements Server
{
    public function serve(?string $reply): void
    {
        $server = new EventServer('127.0.0.1', 0, SWOOLE_BASE);
        $server->set(['worker_num' => 1, 'enable_coroutine' => false, 'backlog' => Listener::BACKLOG]);
        $server->on('workerStart', static fn() => Listener::announce($server->port));
        $server->on('receive', static fn(EventServer $server, int $connection, int $_, string $data) => $server->send(
            $connection,
            $reply ?? $data,
        ));
        $server->start();
    }
}
