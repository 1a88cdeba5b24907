<?php

declare(strict_types=1);

namespace Bench\Workload;

use Bench\Contender\Server;

/** Both ends of the server rows. A client reports, then keeps its connections open until it is killed. */
final class Load
{
    private const MESSAGE_SIZE = 64;

    public static function serve(Server $contender, ?string $reply): void
    {
        $contender->serve($reply);
    }

    /** Every connection has one message in flight, and expects the reply or else its own message. */
    public static function echoes(int $port, int $connections, int $each, ?string $reply = null): void
    {
        $message = str_repeat('x', self::MESSAGE_SIZE);
        $streams = array_map(static fn() => stream_socket_client("127.0.0.1:{$port}"), range(1, $connections));
        for ($i = 0; $i < $each; $i++) {
            foreach ($streams as $stream) {
                fwrite($stream, $message);
            }
            foreach ($streams as $stream) {
                Meter::expect(1, (int) (fread($stream, 8192) === ($reply ?? $message)), 'messages came back');
            }
        }
        self::report($connections * $each);
    }

    /** One request on each connection proves that the server has accepted it and waits for the next. */
    public static function idle(int $port, int $connections): void
    {
        $streams = [];
        while (count($streams) < $connections) {
            $streams[] = $stream = stream_socket_client("127.0.0.1:{$port}");
            fwrite($stream, SlowServer::REQUEST);
            Meter::expect(1, (int) (bool) fread($stream, 8192), 'replies came');
        }
        self::report($connections);
    }

    private static function report(int $requests): void
    {
        echo json_encode(['requests' => $requests, 'errors' => 0]), "\n";
        fgets(STDIN);
    }
}
