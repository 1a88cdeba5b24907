--TEST--
An async pcntl handler runs while the loop is idle, and cuts no sleep short
--EXTENSIONS--
pcntl
posix
--FILE--
<?php
use Scheduler\Deferred;

require __DIR__ . '/../support/core.php';

function signalSoon()
{
    return proc_open(['sh', '-c', 'sleep 0.02; kill -USR1 ' . getmypid()], [], $pipes);
}

$scheduler = new Scheduler();
pcntl_async_signals(true);

// No timer and no stream: only the handler can end this.
$parked = $scheduler->spawn(parksUntilCancelled('parked task'));
$scheduler->yield();
pcntl_signal(SIGUSR1, fn () => $parked->cancel());
$sender = signalSoon();
attempt('run', $scheduler->run(...));
proc_close($sender);

$handled = new Deferred();
pcntl_signal(SIGUSR1, fn () => $handled->resolve('handled'));
$start = $scheduler->now();
$sender = signalSoon();
$scheduler->sleep(0.1);
show('slept in full', $scheduler->now() - $start >= 0.0999);
show('signal', $handled->await());
proc_close($sender);
?>
--EXPECT--
parked task cleaned up
run: null
slept in full: true
signal: "handled"
