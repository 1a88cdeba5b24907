--TEST--
Streams give the same results, warnings and timeouts in a task
--EXTENSIONS--
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$state = fn ($stream) => [array_intersect_key(stream_get_meta_data($stream), array_flip(['timed_out', 'blocked', 'eof'])), feof($stream)];
$cases = [];
foreach (['tcp', 'tls', 'unix'] as $transport) {
    $asking = fn (string $path, Closure $read, bool $impatient = false) => function () use ($server, $transport, $path, $read, $impatient, $state) {
        $stream = $server->connect($transport);
        fwrite($stream, "{$path}\n");
        if ($impatient) {
            [$readable, $none] = [[$stream], null];
            str_contains($path, 'midway') && stream_select($readable, $none, $none, null);
            stream_set_timeout($stream, 0, 20_000);
        }

        return [$read($stream), $state($stream)];
    };
    $cases += [
        "{$transport}: a line" => $asking('/delay/5/hello', fgets(...)),
        "{$transport}: a megabyte" => $asking('/bytes/1000000', fn ($stream) => strlen(fgets($stream))),
        "{$transport}: fgets times out" => $asking('/stall/never/x', fgets(...), impatient: true),
        "{$transport}: fread times out" => $asking('/stall/never/x', fn ($stream) => fread($stream, 10), impatient: true),
        "{$transport}: half a line times out" => $asking('/stall-midway/never/abcdef', fgets(...), impatient: true),
        "{$transport}: closed" => $asking('/close', fgets(...)),
        "{$transport}: closed midway" => $asking('/truncate/abcdef', stream_get_contents(...)),
        "{$transport}: reset" => $asking('/reset', fn ($stream) => fread($stream, 10)),
        "{$transport}: non-blocking" => $asking('/stall/never/x', fn ($stream) => [stream_set_blocking($stream, false), fread($stream, 10)]),
    ];
}
showParity($cases + [
    'usable after a timeout' => function () use ($server, $state) {
        $stream = $server->connect();
        stream_set_timeout($stream, 0, 10_000);
        $first = exchange($stream, '/stall/' . ($name = uniqueName()) . '/late');
        $server->release($name);
        stream_set_timeout($stream, 60);

        return [$first, fgets($stream), $state($stream)];
    },
    'a write times out' => function () use ($state) {
        $pair = blockingPair();
        stream_set_timeout($pair[0], 0, 20_000);

        return [fwrite($pair[0], str_repeat('x', 4_000_000)), $state($pair[0])];
    },
    'a write to a closed peer' => fn () => fwrite(blockingPair()[0], 'x'),
    'refused' => fn () => [stream_socket_client('tcp://127.0.0.1:' . refusingPort(), $code, $message), $code, $message],
    'no such Unix socket' => fn () => [stream_socket_client('unix:///nonexistent/socket', $code, $message), $code, $message],
    'untrusted certificate' => fn () => stream_socket_client($server->address('tls')),
    'accept times out' => fn () => stream_socket_accept(stream_socket_server('tcp://127.0.0.1:0'), 0.01),
    'UDP' => fn () => exchange($server->connect('udp'), '/delay/5/datagram'),
    'peek' => function () use ($server) {
        fwrite($stream = $server->connect(), "/delay/5/peeked\n");

        return [stream_socket_recvfrom($stream, 3, STREAM_PEEK), fgets($stream)];
    },
    'a filter' => function () use ($server) {
        stream_filter_append($stream = $server->connect(), 'string.toupper', STREAM_FILTER_READ);

        return exchange($stream, '/truncate/filteredfiltered');
    },
    'a regular file' => function () {
        file_put_contents($path = temporaryFile(), "a\nb\n", LOCK_EX);

        return [file($path), fread(fopen($path, 'r'), 3), fopen('/nonexistent', 'r')];
    },
]);
?>
--EXPECT--
same as in plain PHP: 38 of 38
