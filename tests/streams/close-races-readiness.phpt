--TEST--
A waiter whose stream is closed between its wake-up and its turn gets ClosedException
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[$near, $far] = socketPair();
$scheduler->spawn(function () use ($scheduler, $near) {
    show('first', $scheduler->waitReadable($near));
    fclose($near);
});
$scheduler->spawn(fn () => attempt('second', fn () => $scheduler->waitReadable($near)));
letTasksPark($scheduler);
fwrite($far, 'x');
$scheduler->run();
?>
--EXPECT--
first: true
second: throws ClosedException
