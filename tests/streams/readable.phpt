--TEST--
waitReadable times out while quiet, wakes on bytes, and stays ready until they are read
--EXTENSIONS--
posix
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function udpPair(): array
{
    $server = stream_socket_server('udp://127.0.0.1:0', flags: STREAM_SERVER_BIND);
    return nonBlocking($server, stream_socket_client('udp://' . stream_socket_get_name($server, false)));
}

$scheduler = new Scheduler();
foreach (['unix' => socketPair(), 'tcp' => tcpPair(), 'udp' => udpPair(), 'fifo' => fifoPair()] as $name => [$near, $far]) {
    $seen = [];
    foreach ([1, 2] as $round) {
        $seen[] = $scheduler->waitReadable($near, 0);
        $seen[] = $scheduler->waitReadable($near, 0.001);
        $reader = $scheduler->spawn(fn () => $scheduler->waitReadable($near));
        letTasksPark($scheduler);
        fwrite($far, 'x');
        $seen[] = $reader->await();
        $seen[] = $scheduler->waitReadable($near);
        $seen[] = $scheduler->waitReadable($near, 0);
        fread($near, 1);
    }
    show($name, array_unique(array_chunk($seen, 5), SORT_REGULAR));
}

section('bytes that arrive between two waits');
[$near, $far] = socketPair();
$scheduler->waitReadable($near, 0.001);
fwrite($far, 'x');
$scheduler->sleep(0.001);
show('ready', $scheduler->waitReadable($near));

section('bytes that are read between two waits');
fread($near, 1);
fwrite($far, 'y');
$scheduler->sleep(0.001);
fread($near, 1);
show('ready', $scheduler->waitReadable($near, 0.001));
?>
--EXPECT--
unix: [[false, false, true, true, true]]
tcp: [[false, false, true, true, true]]
udp: [[false, false, true, true, true]]
fifo: [[false, false, true, true, true]]
-- bytes that arrive between two waits
ready: true
-- bytes that are read between two waits
ready: false
