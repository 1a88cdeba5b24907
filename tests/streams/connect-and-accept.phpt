--TEST--
A listener is readable when a client connects, and a connecting socket is writable when it knows the outcome
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$connect = fn ($to) => stream_socket_client(
    'tcp://' . stream_socket_get_name($to, false),
    flags: STREAM_CLIENT_CONNECT | STREAM_CLIENT_ASYNC_CONNECT,
);

$listener = stream_socket_server('tcp://127.0.0.1:0');
show('no client', $scheduler->waitReadable($listener, 0.001));
$acceptor = $scheduler->spawn(function () use ($scheduler, $listener) {
    foreach (['a', 'b', 'c'] as $greeting) {
        $scheduler->waitReadable($listener);
        fwrite(stream_socket_accept($listener, 0), $greeting);
    }
});
letTasksPark($scheduler);
foreach ([$connect($listener), $connect($listener), $connect($listener)] as $client) {
    show('client', [$scheduler->waitWritable($client), readAll($scheduler, nonBlocking($client)[0])]);
}
$acceptor->await();

$notListening = stream_socket_server('tcp://127.0.0.1:0', flags: STREAM_SERVER_BIND);
$client = $connect($notListening);
show('refused', [$scheduler->waitWritable($client), $scheduler->waitReadable($client), stream_socket_get_name($client, true)]);
?>
--EXPECT--
no client: false
client: [true, "a"]
client: [true, "b"]
client: [true, "c"]
refused: [true, true, false]
