--TEST--
Several tasks can wait on one stream, in either direction
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[$near, $far] = socketPair();
$queued = fillSendBuffer($near);
$tasks = [];
foreach (['reader 1', 'reader 2', 'cancelled', 'reader 3'] as $name) {
    $tasks[$name] = $scheduler->spawn(fn () => show($name, $scheduler->waitReadable($near)));
}
foreach (['writer 1', 'writer 2'] as $name) {
    $tasks[$name] = $scheduler->spawn(fn () => show($name, $scheduler->waitWritable($near)));
}
$scheduler->spawn(fn () => show('impatient', $scheduler->waitReadable($near, 0.001)))->await();
$tasks['cancelled']->cancel();

section('bytes arrive');
fwrite($far, 'x');
$tasks['reader 3']->await();
$scheduler->sleep(0.001);

section('the peer reads');
readAll($scheduler, $far, $queued);
$scheduler->run();
?>
--EXPECT--
impatient: false
-- bytes arrive
reader 1: true
reader 2: true
reader 3: true
-- the peer reads
writer 1: true
writer 2: true
