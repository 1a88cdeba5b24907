--TEST--
ext-sockets parks only its task
--EXTENSIONS--
openssl
pcntl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$connect = function (string $transport = 'tcp') use ($server): Socket {
    $socket = socket_create(AF_INET, $transport === 'tcp' ? SOCK_STREAM : SOCK_DGRAM, 0);
    socket_connect($socket, '127.0.0.1', $server->port($transport));

    return $socket;
};
$listen = function (): Socket {
    $listener = socket_create(AF_INET, SOCK_STREAM, 0);
    socket_bind($listener, '127.0.0.1');
    socket_listen($listener);

    return $listener;
};
$reading = fn (Closure $read, string $transport = 'tcp', bool $shared = true) => new BlockingCall(
    latch: fn () => new ServerLatch($server),
    client: fn () => $connect($transport),
    call: function (Socket $socket, ServerLatch $latch, string $token) use ($read) {
        socket_write($socket, $latch->path($token) . "\n");

        return rtrim($read($socket, strlen($token) + 1));
    },
    close: socket_close(...),
    shared: $shared,
);
$writing = fn (Closure $write) => new BlockingCall(
    latch: fn () => new LocalLatch(),
    client: fn () => socket_create_pair(AF_UNIX, SOCK_STREAM, 0, $pair) ? $pair : null,
    call: function (array $pair, LocalLatch $latch, string $token) use ($write) {
        for ($unread = 0; $sent = @socket_send($pair[0], str_repeat('x', 65_536), 65_536, MSG_DONTWAIT); $unread += $sent);
        $latch->hold(fn () => socket_recv($pair[1], $bytes, $unread, MSG_DONTWAIT));
        $write($pair[0], $token);

        return socket_read($pair[1], 100);
    },
    close: fn (array $pair) => socket_close($pair[0]),
);
$calls = [
    'socket_read' => $reading(socket_read(...)),
    'socket_read, a line' => $reading(fn (Socket $socket) => socket_read($socket, 100, PHP_NORMAL_READ)),
    'socket_recv' => $reading(fn (Socket $socket, int $length) => socket_recv($socket, $bytes, $length, MSG_WAITALL) ? $bytes : ''),
    'socket_recvfrom' => $reading(fn (Socket $socket) => socket_recvfrom($socket, $bytes, 100, 0, $host, $port) ? $bytes : '', 'udp', shared: false),
    'socket_recvmsg' => $reading(function (Socket $socket) {
        $message = ['buffer_size' => 100, 'controllen' => 16];

        return socket_recvmsg($socket, $message) ? $message['iov'][0] : '';
    }),
    'socket_select' => $reading(function (Socket $socket) {
        [$read, $none] = [[$socket], null];
        socket_select($read, $none, $none, null);

        return socket_read($socket, 100);
    }, shared: false),
    'socket_write' => $writing(socket_write(...)),
    'socket_send' => $writing(fn (Socket $socket, string $bytes) => socket_send($socket, $bytes, strlen($bytes), 0)),
    'socket_sendmsg' => $writing(fn (Socket $socket, string $bytes) => socket_sendmsg($socket, ['iov' => [$bytes]])),
    'socket_accept' => new BlockingCall(
        latch: fn () => new LocalLatch(),
        client: $listen,
        call: function (Socket $listener, LocalLatch $latch, string $token) {
            socket_getsockname($listener, $host, $port);
            $latch->hold(fn () => ($stream = @fsockopen($host, $port)) && fwrite($stream, $token));

            return socket_read(socket_accept($listener), 100);
        },
        close: socket_close(...),
    ),
    'socket_import_stream, closed as a stream' => new BlockingCall(
        latch: fn () => new ServerLatch($server),
        client: fn () => [$stream = $server->connect(), socket_import_stream($stream)],
        call: fn (array $twins, ServerLatch $latch, string $token) => socket_write($twins[1], $latch->path($token) . "\n") ? rtrim(socket_read($twins[1], 100)) : false,
        close: fn (array $twins) => fclose($twins[0]),
    ),
    'socket_export_stream, closed as a Socket' => new BlockingCall(
        latch: fn () => new ServerLatch($server),
        client: fn () => [$socket = $connect(), socket_export_stream($socket)],
        call: fn (array $twins, ServerLatch $latch, string $token) => exchange($twins[1], $latch->path($token)),
        close: fn (array $twins) => socket_close($twins[0]),
    ),
];
showEndings($calls);
showContract($calls);

$asking = fn (string $path, Closure $read) => function () use ($connect, $path, $read) {
    socket_write($socket = $connect(), "{$path}\n");

    return [$read($socket), socket_last_error($socket)];
};
$read = fn (Socket $socket) => socket_read($socket, 100);
showParity([
    'closed' => $asking('/close', $read),
    'reset' => $asking('/reset', $read),
    'times out' => $asking('/stall/never/x', fn (Socket $socket) => [
        socket_set_option($socket, SOL_SOCKET, SO_RCVTIMEO, ['sec' => 0, 'usec' => 20_000]),
        $read($socket),
    ]),
    'non-blocking' => $asking('/stall/never/x', fn (Socket $socket) => [socket_set_nonblock($socket), $read($socket)]),
    'MSG_DONTWAIT' => $asking('/stall/never/x', fn (Socket $socket) => socket_recv($socket, $bytes, 10, MSG_DONTWAIT)),
    'MSG_WAITALL' => $asking('/bytes/1000000', fn (Socket $socket) => socket_recv($socket, $bytes, 1_000_001, MSG_WAITALL)),
    'MSG_WAITALL, cut short' => $asking('/truncate/abcdef', fn (Socket $socket) => [socket_recv($socket, $bytes, 7, MSG_WAITALL), $bytes]),
    'MSG_PEEK' => $asking('/delay/5/abc', fn (Socket $socket) => [socket_recv($socket, $bytes, 2, MSG_PEEK), $bytes, $read($socket)]),
    'refused' => fn () => [socket_connect($socket = socket_create(AF_INET, SOCK_STREAM, 0), '127.0.0.1', refusingPort()), socket_last_error($socket)],
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
socket_read: overlap cancel deadline close share queue
socket_read, a line: overlap cancel deadline close share queue
socket_recv: overlap cancel deadline close share queue
socket_recvfrom: overlap cancel deadline close
socket_recvmsg: overlap cancel deadline close share queue
socket_select: overlap cancel deadline close
socket_write: overlap cancel deadline close
socket_send: overlap cancel deadline close
socket_sendmsg: overlap cancel deadline close
socket_accept: overlap cancel deadline close
socket_import_stream, closed as a stream: overlap cancel deadline close
socket_export_stream, closed as a Socket: overlap cancel deadline close
same as in plain PHP: 9 of 9
