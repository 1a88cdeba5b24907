--TEST--
Bytes in PHP's buffer count as readable
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[$near, $far] = socketPair();
$converse = function () use ($scheduler, $near, $far) {
    fwrite($far, "one\ntwo\n");
    $scheduler->waitReadable($near);
    show('first', fgets($near));
    show('buffered', stream_get_meta_data($near)['unread_bytes']);
    show('ready', [$scheduler->waitReadable($near), $scheduler->waitReadable($near, 0), $scheduler->waitWritable($near)]);
    show('second', fgets($near));
    show('ready', $scheduler->waitReadable($near, 0.001));
};
$converse();
section('in a task');
$scheduler->spawn($converse)->await();
?>
--EXPECT--
first: "one\n"
buffered: 4
ready: [true, true, true]
second: "two\n"
ready: false
-- in a task
first: "one\n"
buffered: 4
ready: [true, true, true]
second: "two\n"
ready: false
