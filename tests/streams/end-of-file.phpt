--TEST--
End of file counts as readable, every time
--EXTENSIONS--
posix
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$endings = [
    'unix' => [socketPair(), fclose(...)],
    'tcp' => [tcpPair(), fclose(...)],
    'half-closed tcp' => [tcpPair(), fn ($far) => stream_socket_shutdown($far, STREAM_SHUT_WR)],
    'fifo' => [fifoPair(), fclose(...)],
];
foreach ($endings as $name => [[$near, $far], $end]) {
    $reader = $scheduler->spawn(fn () => $scheduler->waitReadable($near));
    letTasksPark($scheduler);
    $end($far);
    show($name, [$reader->await(), fread($near, 1), feof($near), $scheduler->waitReadable($near)]);
}

section('a stream at its end wakes nobody who does not wait on it');
$polls = $scheduler->stats()['polls'];
$scheduler->sleep(0.05);
show('the loop slept', $scheduler->stats()['polls'] - $polls < 20);

section('a full pipe whose reader leaves');
[$reading, $writing] = fifoPair();
fillSendBuffer($writing);
$writer = $scheduler->spawn(fn () => $scheduler->waitWritable($writing));
letTasksPark($scheduler);
fclose($reading);
show('writable', [$writer->await(), @fwrite($writing, 'x')]);
?>
--EXPECT--
unix: [true, "", true, true]
tcp: [true, "", true, true]
half-closed tcp: [true, "", true, true]
fifo: [true, "", true, true]
-- a stream at its end wakes nobody who does not wait on it
the loop slept: true
-- a full pipe whose reader leaves
writable: [true, false]
