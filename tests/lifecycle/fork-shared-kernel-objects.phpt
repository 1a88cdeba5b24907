--TEST--
A forked child's timers, signals and name lookups are its own
--EXTENSIONS--
pcntl
posix
--FILE--
<?php
require __DIR__ . '/request.inc';

$scheduler = new Scheduler();
$lookUp = fn () => $scheduler->spawn(fn () => gethostbyname('localhost'))->await();
$signalSelf = fn () => $scheduler->all([
    fn () => $scheduler->waitSignal(SIGUSR1),
    fn () => posix_kill(getmypid(), SIGUSR1),
])[0];

$lookUp();
$signalled = $scheduler->spawn(fn () => $scheduler->waitSignal(SIGUSR1, SIGTERM));
$sleeper = $scheduler->spawn(fn () => $scheduler->sleep(0.05));
$scheduler->yield();

show('child', inChild(fn () => show('in the child', [$lookUp(), $signalSelf(), runFreshTasks()])));
show('grandchild', inChild(fn () => exit(inChild(fn () => exit(runFreshTasks() ? 0 : 1)) === 'status 0' ? 0 : 1)));
show('a child that waits for no signal', inChild(fn () => [runFreshTasks(), posix_kill(getmypid(), SIGTERM)]));

$sleeper->await();
show('signal waiter', $signalled->state());
show('in the parent', [$lookUp(), $signalSelf(), $signalled->await()]);
?>
--EXPECT--
in the child: ["127.0.0.1", 10, true]
child: "status 0"
grandchild: "status 0"
a child that waits for no signal: "signal 15"
signal waiter: Waiting
in the parent: ["127.0.0.1", 10, 10]
