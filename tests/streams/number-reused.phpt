--TEST--
A closed stream's waiter and events never pass to the next stream with its number
--INI--
fiber_scheduler.hooks=0
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[$old, $oldPeer] = socketPair();
$a = $scheduler->spawn(fn () => $scheduler->waitReadable($old));
$b = $scheduler->spawn(function () use ($scheduler, $old) {
    // The kernel gives out the lowest free number.
    fclose($old);
    [$new, $newPeer] = socketPair();
    $scheduler->spawn(fn () => fwrite($newPeer, 'x'));
    return [$scheduler->waitReadable($new), fread($new, 1)];
});
attempt('A', $a->await(...));
attempt('B', $b->await(...));

section('closed while nobody waits');
foreach (range(1, 3) as $round) {
    [$near, $far] = socketPair();
    $scheduler->spawn(fn () => fwrite($far, 'x'));
    show('ready', $scheduler->waitReadable($near));
    fclose($near);
    fclose($far);
}

section('a child process keeps the old one open');
[$old, $oldPeer] = socketPair();
$scheduler->waitReadable($old, 0.001);
$child = proc_open(['cat'], [0 => ['pipe', 'r'], 3 => $old], $pipes);
fclose($old);
[$new, $newPeer] = socketPair();
$scheduler->spawn(fn () => fwrite($oldPeer, 'x'));
show('the new one is ready', $scheduler->waitReadable($new, 0.02));
proc_close($child);
?>
--EXPECT--
A: throws ClosedException
B: [true, "x"]
-- closed while nobody waits
ready: true
ready: true
ready: true
-- a child process keeps the old one open
the new one is ready: false
