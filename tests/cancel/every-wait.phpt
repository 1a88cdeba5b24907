--TEST--
Every kind of wait can be cancelled or timed out, and leaves nothing behind
--FILE--
<?php
use Scheduler\Task;

require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
foreach (endlessWaits($scheduler) as $name => $wait) {
    $during = $scheduler->spawn($wait);
    $before = $scheduler->spawn(function () use ($wait) {
        Task::current()->cancel();
        $wait();
    });
    $timed = $scheduler->spawn(fn () => thrownBy(fn () => $scheduler->timeout(0.001, $wait)));
    letTasksPark($scheduler);
    $parked = $during->state();
    $during->cancel();
    $scheduler->run();
    show($name, [$parked, $during->state(), $before->state(), $timed->await()]);
}
show('left', array_intersect_key($scheduler->stats(), ['tasks' => 0, 'timers' => 0]));
attempt('nothing can wake the loop', fn () => $scheduler->sleep(INF));
?>
--EXPECT--
sleep: [Waiting, Cancelled, Cancelled, TimeoutException]
waitReadable: [Waiting, Cancelled, Cancelled, TimeoutException]
waitWritable: [Waiting, Cancelled, Cancelled, TimeoutException]
pipe: [Waiting, Cancelled, Cancelled, TimeoutException]
waitSignal: [Waiting, Cancelled, Cancelled, TimeoutException]
Task::await: [Waiting, Cancelled, Cancelled, TimeoutException]
Deferred::await: [Waiting, Cancelled, Cancelled, TimeoutException]
send: [Waiting, Cancelled, Cancelled, TimeoutException]
receive: [Waiting, Cancelled, Cancelled, TimeoutException]
foreach: [Waiting, Cancelled, Cancelled, TimeoutException]
select: [Waiting, Cancelled, Cancelled, TimeoutException]
acquire: [Waiting, Cancelled, Cancelled, TimeoutException]
Pool::with: [Waiting, Cancelled, Cancelled, TimeoutException]
run: [Waiting, Cancelled, Cancelled, TimeoutException]
all: [Waiting, Cancelled, Cancelled, TimeoutException]
settle: [Waiting, Cancelled, Cancelled, TimeoutException]
any: [Waiting, Cancelled, Cancelled, TimeoutException]
map: [Waiting, Cancelled, Cancelled, TimeoutException]
scope: [Waiting, Cancelled, Cancelled, TimeoutException]
timeout: [Waiting, Cancelled, Cancelled, TimeoutException]
left: {tasks: 0, timers: 0}
nothing can wake the loop: throws DeadlockError
