<?php

declare(strict_types=1);

namespace Bench\Contender;

final class Listener
{
    public const BACKLOG = 4096;
    public const READ_SIZE = 8192;

    /** @return resource A listening loopback socket, already announced. */
    public static function open()
    {
        $context = stream_context_create(['socket' => ['backlog' => self::BACKLOG, 'tcp_nodelay' => true]]);
        $listener = stream_socket_server('tcp://127.0.0.1:0', context: $context);
        self::announce((int) parse_url(stream_socket_get_name($listener, false), PHP_URL_PORT));
        return $listener;
    }

    /**
     * @param resource $listener
     * @return resource A non-blocking connection.
     */
    public static function accept($listener)
    {
        $connection = stream_socket_accept($listener);
        stream_set_blocking($connection, false);
        return $connection;
    }

    public static function announce(int $port): void
    {
        echo json_encode(['pid' => getmypid(), 'port' => $port]), "\n";
    }
}
