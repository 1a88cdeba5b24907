--TEST--
Every way to read a client stream parks only its task
--EXTENSIONS--
openssl
pcntl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$reading = fn (Closure $read, string $transport = 'tcp', bool $shared = true) => new BlockingCall(
    latch: fn () => new ServerLatch($server),
    client: fn () => $server->connect($transport),
    call: function ($stream, ServerLatch $latch, string $token) use ($read) {
        fwrite($stream, $latch->path($token) . "\n");

        return rtrim($read($stream, strlen($token) + 1));
    },
    close: fclose(...),
    shared: $shared,
);
$fgets = fn ($stream) => fgets($stream);
$calls = [
    'fgets' => $reading($fgets),
    'fgets, TLS' => $reading($fgets, 'tls'),
    'fgets, Unix' => $reading($fgets, 'unix'),
    'fread, UDP' => $reading(fn ($stream) => fread($stream, 100), 'udp', shared: false),
    'fread' => $reading(fread(...)),
    'fgetc' => $reading(fn ($stream, int $length) => implode(array_map(fn () => fgetc($stream), range(1, $length)))),
    'fscanf' => $reading(fn ($stream) => fscanf($stream, '%s')[0]),
    'fgetcsv' => $reading(fn ($stream) => fgetcsv($stream, escape: '')[0]),
    'stream_get_line' => $reading(fn ($stream) => stream_get_line($stream, 100, "\n")),
    'stream_get_contents' => $reading(stream_get_contents(...)),
    'stream_socket_recvfrom' => $reading(stream_socket_recvfrom(...)),
    'stream_copy_to_stream' => $reading(function ($stream, int $length) {
        stream_copy_to_stream($stream, $memory = fopen('php://memory', 'w+'), $length);

        return stream_get_contents($memory, offset: 0);
    }),
    'hash_update_stream' => new BlockingCall(
        latch: fn () => new ServerLatch($server),
        client: fn () => $server->connect(),
        call: function ($stream, ServerLatch $latch, string $token) {
            fwrite($stream, $latch->path($token) . "\n");
            hash_update_stream($hash = hash_init('md5'), $stream, strlen($token) + 1);

            return hash_final($hash) === md5("{$token}\n") ? $token : 'another digest';
        },
        close: fclose(...),
    ),
    'stream_select' => $reading(function ($stream) {
        [$read, $none] = [[$stream], null];
        stream_select($read, $none, $none, null);

        return fgets($stream);
    }, shared: false),
];
showEndings($calls);
showContract($calls);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
fgets: overlap cancel deadline close share queue
fgets, TLS: overlap cancel deadline close share queue
fgets, Unix: overlap cancel deadline close share queue
fread, UDP: overlap cancel deadline close
fread: overlap cancel deadline close share queue
fgetc: overlap cancel deadline close share queue
fscanf: overlap cancel deadline close share queue
fgetcsv: overlap cancel deadline close share queue
stream_get_line: overlap cancel deadline close share queue
stream_get_contents: overlap cancel deadline close share queue
stream_socket_recvfrom: overlap cancel deadline close share queue
stream_copy_to_stream: overlap cancel deadline close share queue
hash_update_stream: overlap cancel deadline close
stream_select: overlap cancel deadline close
