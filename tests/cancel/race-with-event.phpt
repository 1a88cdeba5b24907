--TEST--
A task cancelled between a timer, stream or signal waking it and its turn sees one CancelledError
--EXTENSIONS--
posix
--FILE--
<?php
use Scheduler\Deferred;

require __DIR__ . '/../support/core.php';

/** Two tasks wait for one event, and the first to run cancels the other. */
function race(string $name, callable $wait, ?callable $wake = null): void
{
    $scheduler = Scheduler::current();
    $scheduler->spawn(function () use ($wait, &$victim, &$state) {
        outcome($wait);
        $state = $victim->state();
        $victim->cancel();
    });
    $victim = $scheduler->spawn(fn () => [outcome($wait), outcome($scheduler->yield(...)), outcome(fn () => $scheduler->sleep(0.001))]);
    if ($wake) {
        letTasksPark($scheduler);
        $wake();
    }
    $seen = implode(', ', $victim->await());
    echo "$name: $state->name, $seen\n";
}

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    [$near, $far] = socketPair();
    race('yield', $scheduler->yield(...));
    race('sleep', fn () => $scheduler->sleep(1));
    race('await timing out', fn () => (new Deferred())->await(1));
    race('timeout', fn () => $scheduler->timeout(1, after(INF, null)));
    race('waitReadable', fn () => $scheduler->waitReadable($near), fn () => fwrite($far, 'x'));
    $queued = fillSendBuffer($near);
    race('waitWritable', fn () => $scheduler->waitWritable($near), fn () => readAll($scheduler, $far, $queued));
    show('no byte was lost', fread($near, 1));
    race('waitReadable timing out', fn () => $scheduler->waitReadable($near, 0.01));
    race('closed stream', fn () => $scheduler->waitReadable($near), fn () => fclose($near));
    race('waitSignal', fn () => $scheduler->waitSignal(10), fn () => posix_kill(getmypid(), 10));
});
?>
--EXPECTF--
yield: Ready, throws CancelledError, null, null
sleep: Ready, throws CancelledError, null, null
await timing out: Ready, %rthrows CancelledError, null|throws TimeoutException, throws CancelledError%r, null
timeout: Ready, %rthrows CancelledError, null|throws TimeoutException, throws CancelledError%r, null
waitReadable: Ready, throws CancelledError, null, null
waitWritable: Ready, throws CancelledError, null, null
no byte was lost: "x"
waitReadable timing out: Ready, throws CancelledError, null, null
closed stream: Ready, %rthrows CancelledError, null|throws ClosedException, throws CancelledError%r, null
waitSignal: Ready, 10, throws CancelledError, null
