--TEST--
A filtered socket can be waited on
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[$near, $far] = socketPair();
stream_filter_append($near, 'string.toupper');
show('quiet', $scheduler->waitReadable($near, 0.001));
$scheduler->spawn(fn () => fwrite($far, "one\ntwo\n"));
show('first', [$scheduler->waitReadable($near), fgets($near)]);
show('second', [$scheduler->waitReadable($near), fgets($near)]);
show('write', [$scheduler->waitWritable($near), fwrite($near, 'reply'), fread($far, 10)]);
?>
--EXPECT--
quiet: false
first: [true, "ONE\n"]
second: [true, "TWO\n"]
write: [true, 5, "REPLY"]
