--TEST--
Waiting keeps no stream open and leaves no descriptor behind
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$openDescriptors = fn () => count(scandir('/proc/self/fd'));
$round = function () use ($scheduler) {
    [[$near, $far], [$sink, $sinkPeer]] = [socketPair(), socketPair()];
    $scheduler->waitReadable($near, 0.0001);
    $scheduler->spawn(fn () => fwrite($far, 'xy'));
    $scheduler->waitReadable($near);
    $scheduler->pipe($near, $sink, 1);
    outcome(fn () => $scheduler->timeout(0.0001, fn () => $scheduler->pipe($near, $sink)));
};
$round();
$before = [$openDescriptors(), $scheduler->stats()['descriptors']];
foreach (range(1, 50) as $number) {
    $round();
}
show('as before', [$openDescriptors(), $scheduler->stats()['descriptors']] === $before);

[$near, $far] = socketPair();
$scheduler->waitWritable($near);
$scheduler->waitReadable($near, 0.001);
unset($near);
show('dropping the stream closes it', feof($far));
?>
--EXPECT--
as before: true
dropping the stream closes it: true
