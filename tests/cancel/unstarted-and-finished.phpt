--TEST--
A cancelled task that has not started never starts, and a finished one is not affected
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$task = $scheduler->spawn(fn () => print "started\n");
$task->cancel();
attempt('await', $task->await(...));
show('unstarted', [$task->state(), $task->error()]);
$scheduler->spawn(fn () => print "started\n")->cancel();
$scheduler->run();

$tasks = $scheduler->settle([fn () => 'result', fn () => throw new Failure('boom')]);
// These take over whatever the finished tasks held.
$successors = [$scheduler->spawn(after(0.001, 'a')), $scheduler->spawn(after(0.001, 'b'))];
$scheduler->yield();
foreach ($tasks as $task) {
    $task->cancel();
    attempt($task->state()->name, $task->await(...));
}
show('successors', array_map(fn ($task) => $task->await(), $successors));
?>
--EXPECT--
await: throws CancelledError
unstarted: [Cancelled, CancelledError]
Succeeded: "result"
Failed: throws Failure(boom)
successors: ["a", "b"]
