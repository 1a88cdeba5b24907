--TEST--
Tasks that share a Predis client share one TLS handshake
--EXTENSIONS--
openssl
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutLibrary('Predis');
?>
--INI--
error_reporting=E_ALL & ~E_DEPRECATED
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/tls.php';
loadLibrary('Predis');

$certificate = selfSignedCertificate();
$context = stream_context_create(['ssl' => ['local_cert' => $certificate]]);
$listener = stream_socket_server('tcp://127.0.0.1:0', context: $context);
$client = new Predis\Client(['scheme' => 'tls', 'host' => 'localhost', 'port' => portOf($listener), 'ssl' => ['cafile' => $certificate]]);
$scheduler = new Scheduler();
$ask = fn (string $text) => $scheduler->spawn(fn () => $client->echo($text));

$tasks = [$ask('first'), $ask('at once')];
$server = $scheduler->spawn(function () use ($scheduler, $listener, $ask, &$tasks) {
    $peer = stream_socket_accept($listener);
    $scheduler->waitReadable($peer);
    $tasks[] = $ask('in mid-handshake');
    letTasksPark($scheduler);
    stream_socket_enable_crypto($peer, true, STREAM_CRYPTO_METHOD_TLS_SERVER);
    $pipe = stream_socket_client('tcp://127.0.0.1:' . databasePort('redis'));
    $scheduler->any([fn () => $scheduler->pipe($peer, $pipe), fn () => $scheduler->pipe($pipe, $peer)]);
});
echo resultOf($tasks[0]), ' ', resultOf($tasks[1]), ' ', resultOf($tasks[2]), "\n";
show('a second connection', $scheduler->waitReadable($listener, 0));
$server->cancel();
$scheduler->run();
?>
--EXPECT--
"first" "at once" "in mid-handshake"
a second connection: false
