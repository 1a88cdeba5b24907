--TEST--
Connecting, accepting and TLS handshakes park only their task
--EXTENSIONS--
openssl
pcntl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$listen = fn () => stream_socket_server('tcp://127.0.0.1:0', context: stream_context_create(['socket' => ['backlog' => 0]]));
$connectTo = fn ($listener) => stream_socket_client('tcp://127.0.0.1:' . portOf($listener));

// The kernel ignores a connection while the listener's queue is full, and the client tries again a second later.
$connecting = fn (Closure $connect) => new BlockingCall(
    latch: fn () => new LocalLatch(),
    call: function ($client, LocalLatch $latch, string $token) use ($listen, $connectTo, $connect) {
        $queued = $connectTo($listener = $listen());
        $latch->hold(fn () => stream_socket_accept($listener));
        fwrite($stream = $connect(portOf($listener)), $token);

        return fread(stream_socket_accept($listener), 100);
    },
);

$calls = [
    'stream_socket_client' => $connecting(fn (int $port) => stream_socket_client("tcp://127.0.0.1:{$port}")),
    'fsockopen' => $connecting(fn (int $port) => fsockopen('127.0.0.1', $port)),
    'stream_socket_accept' => new BlockingCall(
        latch: fn () => new LocalLatch(),
        client: $listen,
        call: function ($listener, LocalLatch $latch, string $token) {
            $port = portOf($listener);
            $latch->hold(fn () => ($stream = @fsockopen('127.0.0.1', $port)) && fwrite($stream, $token));

            return fread(stream_socket_accept($listener, 3600), 100);
        },
        close: fclose(...),
    ),
    'stream_socket_enable_crypto' => new BlockingCall(
        latch: fn () => new LocalLatch(),
        client: fn () => tcpPair(),
        call: function (array $pair, LocalLatch $latch, string $token) use ($server) {
            [$stream, $peer] = $pair;
            stream_set_blocking($stream, true);
            stream_set_blocking($peer, true);
            stream_context_set_option($stream, 'ssl', 'cafile', $server->certificate);
            stream_context_set_option($stream, 'ssl', 'peer_name', 'localhost');
            stream_context_set_option($peer, 'ssl', 'local_cert', $server->certificate);
            $scheduler = Scheduler::current();
            $latch->hold(fn () => $scheduler->spawn(
                fn () => @stream_socket_enable_crypto($peer, true, STREAM_CRYPTO_METHOD_TLS_SERVER) && fwrite($peer, $token),
            ));
            stream_socket_enable_crypto($stream, true, STREAM_CRYPTO_METHOD_TLS_CLIENT);

            return fread($stream, 100);
        },
        close: fn (array $pair) => fclose($pair[0]),
    ),
];
showEndings($calls);
showContract($calls);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
stream_socket_client: overlap cancel deadline
fsockopen: overlap cancel deadline
stream_socket_accept: overlap cancel deadline close
stream_socket_enable_crypto: overlap cancel deadline close
