--TEST--
waitSignal() returns the signal to each task that waits for it
--EXTENSIONS--
pcntl
posix
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$wait = fn (int ...$signals) => $scheduler->spawn(fn () => $scheduler->waitSignal(...$signals));
[$first, $either, $second] = [$wait(SIGUSR1), $wait(SIGUSR2, SIGUSR1, SIGUSR1), $wait(SIGUSR2)];
letTasksPark($scheduler);
posix_kill(getmypid(), SIGUSR1);
show('woken', [$first->await() === SIGUSR1, $either->await() === SIGUSR1]);
show('waiting for another', $second->state());
posix_kill(getmypid(), SIGUSR2);
show('woken', $second->await() === SIGUSR2);

section('at top level, while the loop is idle');
$sender = null;
$scheduler->spawn(function () use (&$sender) {
    $sender = proc_open(['sh', '-c', 'sleep 0.02; kill -TERM ' . getmypid()], [], $pipes);
});
show('woken', $scheduler->waitSignal(SIGTERM) === SIGTERM);
proc_close($sender);

section('an earlier signal does not end a later wait');
attempt('wait', fn () => $scheduler->timeout(0.005, fn () => $scheduler->waitSignal(SIGUSR1, SIGUSR2, SIGTERM)));

section('bad input');
$lists = [[0], [-1], [1000], [PHP_INT_MAX], [SIGKILL], [SIGSTOP], [SIGUSR1, 0]];
show('numbers', array_map(fn ($signals) => thrownBy(fn () => $scheduler->waitSignal(...$signals)), $lists));
show('none', thrownBy($scheduler->waitSignal(...)) instanceof Error);
attempt('a name', fn () => $scheduler->waitSignal('SIGTERM'));
?>
--EXPECT--
woken: [true, true]
waiting for another: Waiting
woken: true
-- at top level, while the loop is idle
woken: true
-- an earlier signal does not end a later wait
wait: throws TimeoutException
-- bad input
numbers: [ValueError, ValueError, ValueError, ValueError, ValueError, ValueError, ValueError]
none: true
a name: throws TypeError
