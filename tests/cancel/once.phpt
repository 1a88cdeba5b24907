--TEST--
Cancelling throws once, at the current or next wait, and is no failure to report
--FILE--
<?php
use Scheduler\Task;

require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler(grace: INF);
$cancelParked = function (callable $body) use ($scheduler) {
    $task = $scheduler->spawn($body, fn () => print "onError\n");
    $scheduler->yield();
    $task->cancel();
    $task->cancel();
    echo "cancel() returned\n";
    $scheduler->yield();
    $task->cancel();
    attempt('await', $task->await(...));
    show('state', $task->state());
};

section('passed on');
$cancelParked(parksUntilCancelled('task'));

section('swallowed');
$cancelParked(function () use ($scheduler) {
    attempt('first wait', fn () => $scheduler->sleep(INF));
    attempt('second wait', fn () => $scheduler->sleep(0.001));
    return 'fallback';
});

section('replaced');
$cancelParked(function () use ($scheduler) {
    outcome(fn () => $scheduler->sleep(INF));
    throw new Failure('in clean-up');
});

section('by the task itself');
$scheduler->spawn(function () use ($scheduler) {
    Task::current()->cancel();
    echo "runs on to its next wait\n";
    $scheduler->yield();
    echo "went past it\n";
});
$scheduler->run();

section('with no wait left');
show('result', $scheduler->spawn(fn () => [Task::current()->cancel(), 'finished'][1])->await());
?>
--EXPECT--
-- passed on
cancel() returned
task cleaned up
await: throws CancelledError
state: Cancelled
-- swallowed
cancel() returned
first wait: throws CancelledError
second wait: null
await: "fallback"
state: Succeeded
-- replaced
cancel() returned
onError
await: throws Failure(in clean-up)
state: Failed
-- by the task itself
runs on to its next wait
-- with no wait left
result: "finished"
