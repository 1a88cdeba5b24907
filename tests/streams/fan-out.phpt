--TEST--
Eight requests over TCP overlap
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$listener = stream_socket_server('tcp://127.0.0.1:0');
$address = 'tcp://' . stream_socket_get_name($listener, false);

// The server answers nobody until it has heard from all, and then the last one first.
$scheduler->spawn(function () use ($scheduler, $listener) {
    $requests = [];
    while (count($requests) < 8) {
        $scheduler->waitReadable($listener);
        [$connection] = nonBlocking(stream_socket_accept($listener));
        $requests[] = [$connection, readAll($scheduler, $connection, 1)];
    }
    foreach (array_reverse($requests) as [$connection, $letter]) {
        writeAll($scheduler, $connection, strtoupper($letter));
    }
});
$clients = array_map(fn ($letter) => $scheduler->spawn(function () use ($scheduler, $address, $letter) {
    [$connection] = nonBlocking(stream_socket_client($address));
    writeAll($scheduler, $connection, $letter);
    return readAll($scheduler, $connection);
}), range('a', 'h'));
$scheduler->run();
show('replies', array_map(fn ($task) => $task->await(), $clients));
?>
--EXPECT--
replies: ["A", "B", "C", "D", "E", "F", "G", "H"]
