<?php

declare(strict_types=1);

namespace Bench\Workload;

use Scheduler;

/** Answers any request with the same HTTP response, after the same delay, over each transport. */
final class SlowServer
{
    public const DELAY = 0.3;
    public const BODY = 'ok';
    public const REQUEST = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
    public const RESPONSE = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n" . self::BODY;

    /** Success, for the bind that is a connection's first message. Every LDAP message begins with the same byte. */
    private const LDAP_BOUND = "\x30\x0c\x02\x01\x01\x61\x07\x0a\x01\x00\x04\x00\x04\x00";

    /** Prints its addresses by transport, then serves until it is killed. */
    public static function serve(string $folder): void
    {
        $context = stream_context_create([
            'socket' => ['backlog' => 8192, 'tcp_nodelay' => true],
            'ssl' => ['local_cert' => selfSignedCertificate()],
        ]);
        $datagrams = stream_socket_server('udp://127.0.0.1:0', flags: STREAM_SERVER_BIND);
        $addresses = ['udp' => 'udp://' . stream_socket_get_name($datagrams, false)];
        $scheduler = new Scheduler();
        $scheduler->spawn(static fn() => self::answerDatagrams($scheduler, $datagrams));
        foreach ([
            'tcp' => '127.0.0.1:0',
            'tls' => '127.0.0.1:0',
            'unix' => "{$folder}/slow.sock",
        ] as $transport => $at) {
            $listener = stream_socket_server("{$transport}://{$at}", context: $context);
            $addresses[$transport] = "{$transport}://" . stream_socket_get_name($listener, false);
            $scheduler->spawn(static fn() => self::answerConnections($scheduler, $listener, self::RESPONSE));
        }
        $cache = stream_socket_server('tcp://127.0.0.1:0', context: $context);
        $addresses['memcached'] = 'tcp://' . stream_socket_get_name($cache, false);
        $scheduler->spawn(static fn() => self::answerConnections($scheduler, $cache, Caches::MEMCACHED_RESPONSE));
        echo json_encode($addresses + Web::serve($scheduler)), "\n";
        $scheduler->run();
    }

    /** @param resource $listener */
    private static function answerConnections(Scheduler $scheduler, $listener, string $response): void
    {
        while ($scheduler->waitReadable($listener)) {
            $connection = stream_socket_accept($listener);
            $scheduler->spawn(static function () use ($scheduler, $connection, $response): void {
                $scheduler->waitReadable($connection);
                $isLdap = str_starts_with((string) fread($connection, 8192), self::LDAP_BOUND[0]);
                $scheduler->sleep(self::DELAY);
                fwrite($connection, $isLdap ? self::LDAP_BOUND : $response);
                fclose($connection);
            });
        }
    }

    /** @param resource $socket */
    private static function answerDatagrams(Scheduler $scheduler, $socket): void
    {
        while ($scheduler->waitReadable($socket)) {
            stream_socket_recvfrom($socket, 8192, address: $peer);
            $scheduler->spawn(static function () use ($scheduler, $socket, $peer): void {
                $scheduler->sleep(self::DELAY);
                stream_socket_sendto($socket, self::RESPONSE, address: $peer);
            });
        }
    }
}
