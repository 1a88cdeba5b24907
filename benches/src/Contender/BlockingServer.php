<?php

declare(strict_types=1);

namespace Bench\Contender;

use Scheduler;

/** fiber_scheduler's other way to serve: plain blocking calls, which the hooks park. */
final class BlockingServer implements Server
{
    public function serve(?string $reply): void
    {
        $scheduler = new Scheduler();
        $scheduler->spawn(static function () use ($scheduler, $reply): void {
            $listener = Listener::open();
            while (($connection = stream_socket_accept($listener)) !== false) {
                $scheduler->spawn(static function () use ($connection, $reply): void {
                    while (($data = fread($connection, Listener::READ_SIZE)) !== '') {
                        fwrite($connection, $reply ?? $data);
                    }
                });
            }
        })->await();
    }
}
