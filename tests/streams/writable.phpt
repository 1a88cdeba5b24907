--TEST--
waitWritable times out while the stream is full, and wakes when the peer reads
--EXTENSIONS--
posix
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
foreach (['unix' => socketPair(), 'fifo' => fifoPair()] as $name => [$reading, $writing]) {
    $seen = [$scheduler->waitWritable($writing), $scheduler->waitWritable($writing, 0)];
    $queued = fillSendBuffer($writing);
    $seen[] = $scheduler->waitWritable($writing, 0);
    $seen[] = $scheduler->waitWritable($writing, 0.001);
    $writer = $scheduler->spawn(fn () => $scheduler->waitWritable($writing));
    letTasksPark($scheduler);
    $seen[] = $writer->state();
    readAll($scheduler, $reading, $queued);
    show($name, [...$seen, $writer->await()]);
}

section('both directions of one connection at once');
$bytes = random_bytes(4 << 20);
[$client, $server] = tcpPair();
$results = $scheduler->all([
    fn () => writeAll($scheduler, $client, $bytes),
    fn () => writeAll($scheduler, $server, strrev($bytes)),
    fn () => readAll($scheduler, $server, strlen($bytes)) === $bytes,
    fn () => readAll($scheduler, $client, strlen($bytes)) === strrev($bytes),
]);
show('intact', array_slice($results, 2));
?>
--EXPECT--
unix: [true, true, false, false, Waiting, true]
fifo: [true, true, false, false, Waiting, true]
-- both directions of one connection at once
intact: [true, true]
