--TEST--
One task reads a stream while another writes to it
--EXTENSIONS--
openssl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/tls.php';

$pairs = ['pair' => blockingPair(...), 'TCP' => tcpPair(...), 'TLS' => tlsPair(...)];
$bytes = random_bytes(getenv('TEST_VALGRIND') ? 500_000 : 8_000_000);
$scheduler = new Scheduler();
foreach ($pairs as $kind => $pair) {
    [$client, $accepted] = $pair();
    stream_set_blocking($client, true);
    stream_set_blocking($accepted, true);
    show($kind, $scheduler->all([
        'read' => fn () => fgets($accepted),
        'written in full' => fn () => fwrite($accepted, $bytes) === strlen($bytes),
        'intact' => fn () => stream_get_contents($client, strlen($bytes)) === $bytes && fwrite($client, "thanks\n"),
    ], PATIENCE));
}

section('two writers do not mix their bytes');
[$stream, $peer] = blockingPair();
$received = $scheduler->all([
    fn () => fwrite($stream, str_repeat('a', 1_000_000)),
    fn () => fwrite($stream, str_repeat('b', 1_000_000)),
    fn () => stream_get_contents($peer, 2_000_000),
], PATIENCE)[2];
show('in order', $received === str_repeat('a', 1_000_000) . str_repeat('b', 1_000_000));

section('several tasks accept on one listener');
$listener = stream_socket_server('tcp://127.0.0.1:0');
$accept = fn () => fread(stream_socket_accept($listener), 1);
$connect = fn () => fwrite(fsockopen('127.0.0.1', portOf($listener)), 'x');
show('results', $scheduler->all([$accept, $accept, $accept, $connect, $connect, $connect], PATIENCE));

section('a deadline on a read leaves an accepted stream able to say goodbye');
[$client, $accepted] = tcpPair();
stream_set_blocking($accepted, true);
attempt('read', fn () => $scheduler->timeout(0.01, fn () => fgets($accepted)));
show('goodbye', [fwrite($accepted, 'bye'), readAll($scheduler, $client, 3)]);
?>
--EXPECT--
pair: {read: "thanks\n", written in full: true, intact: true}
TCP: {read: "thanks\n", written in full: true, intact: true}
TLS: {read: "thanks\n", written in full: true, intact: true}
-- two writers do not mix their bytes
in order: true
-- several tasks accept on one listener
results: ["x", "x", "x", 1, 1, 1]
-- a deadline on a read leaves an accepted stream able to say goodbye
read: throws TimeoutException
goodbye: [3, "bye"]
