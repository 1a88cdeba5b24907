--TEST--
A reader and a writer on one socket each wake once when the peer resets
--FILE--
<?php
use Scheduler\Deferred;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[$near, $far] = tcpPair();
// The kernel goes on moving bytes for a while, which makes room again.
do {
    fillSendBuffer($near);
} while ($scheduler->waitWritable($near, 0.25));

$tasks = [];
foreach (['waitReadable', 'waitWritable'] as $wait) {
    $tasks[$wait] = $scheduler->spawn(fn () => [
        $scheduler->$wait($near),
        // A second wake-up would end this wait some other way.
        thrownBy(fn () => (new Deferred())->await(0.01)),
    ]);
}
letTasksPark($scheduler);
show('before', array_map(fn ($task) => $task->state(), $tasks));
// Closing with unread bytes sends a reset.
fclose($far);
show('after', array_map(fn ($task) => $task->await(), $tasks));
show('write', @fwrite($near, 'x'));
?>
--EXPECT--
before: {waitReadable: Waiting, waitWritable: Waiting}
after: {waitReadable: [true, TimeoutException], waitWritable: [true, TimeoutException]}
write: false
