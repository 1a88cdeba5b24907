<?php

declare(strict_types=1);

/** Somebody else's server on a loopback port. It ends with this object, and valgrind does not follow it. */
final class ServerProcess
{
    public readonly int $port;

    /** @var resource Freeing it closes the input of the script that runs the server. */
    private mixed $process;

    /** @var list<resource> */
    private array $pipes = [];

    /** @param Closure(int): list<string|int> $command Gets the port to listen on. */
    public function __construct(Closure $command)
    {
        // Another process may take a port before the server does.
        for ($attempt = 0; $attempt < 3; $attempt++) {
            $port = self::freePort();
            $arguments = [__DIR__ . '/server/until-eof.sh', ...array_map(strval(...), $command($port))];
            $this->process = proc_open($arguments, [['pipe', 'r'], ['file', '/dev/null', 'w']], $this->pipes);
            if (self::comesUp($port)) {
                $this->port = $port;

                return;
            }
        }
        throw new RuntimeException("{$command(0)[0]} did not start");
    }

    public static function memcached(): self
    {
        $options = ['--listen=127.0.0.1', '--udp-port=0', '--threads=1', '--user=nobody'];

        return new self(static fn(int $port): array => ['memcached', "--port={$port}", ...$options]);
    }

    public static function freePort(): int
    {
        return parse_url(stream_socket_get_name(stream_socket_server('127.0.0.1:0'), false), PHP_URL_PORT);
    }

    private static function comesUp(int $port): bool
    {
        for ($pauses = 0; $pauses < 2000; $pauses++) {
            if (@stream_socket_client("tcp://127.0.0.1:{$port}") !== false) {
                return true;
            }
            usleep(10_000);
        }

        return false;
    }
}
