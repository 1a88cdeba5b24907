--TEST--
While a task waits for real I/O, simulate() lets real time pass
--FILE--
<?php
require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $start = $scheduler->now();
    $process = proc_open(['sh', '-c', 'sleep 0.05; echo reply'], [1 => ['pipe', 'w']], $pipes);
    attempt('a deadline does not jump past the reply', fn () => $scheduler->timeout(3600, fn () => [$scheduler->waitReadable($pipes[1]), fgets($pipes[1])]));
    proc_close($process);
    show('the clock did not jump', since($start) < 3600);

    [$quiet, $peer] = socketPair();
    [$realStart, $start] = [hrtime(true), $scheduler->now()];
    show('a quiet stream', $scheduler->waitReadable($quiet, 0.02));
    show('timed out on both clocks', [hrtime(true) - $realStart >= 19_000_000, since($start) >= 0.02]);

    $start = $scheduler->now();
    $scheduler->sleep(86_400);
    show('it jumps again', since($start));
});
?>
--EXPECT--
a deadline does not jump past the reply: [true, "reply\n"]
the clock did not jump: true
a quiet stream: false
timed out on both clocks: [true, true]
it jumps again: 86400
