--TEST--
await() returns or rethrows for every caller, and its timeout ends only the wait
--FILE--
<?php
use Scheduler\{Deferred, Task};

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$gate = new Deferred();
$task = $scheduler->spawn($gate->await(...));
foreach (['first', 'second'] as $name) {
    $scheduler->spawn(fn () => attempt($name, $task->await(...)));
}
attempt('timeout', fn () => $task->await(0.001));
attempt('zero timeout', fn () => $task->await(0));
show('task', $task->state());
$gate->resolve(['a' => 1]);
$scheduler->run();
attempt('again', $task->await(...));
attempt('zero timeout when done', fn () => $task->await(0));

$error = new Failure('boom');
$failing = $scheduler->spawn(after(0.001, $error));
show('same exception', [thrownBy($failing->await(...)) === $error, thrownBy($failing->await(...)) === $error]);

$scheduler->spawn(fn () => show('awaiting oneself is an Error', thrownBy(Task::current()->await(...)) instanceof Error))->await();
?>
--EXPECT--
timeout: throws TimeoutException
zero timeout: throws TimeoutException
task: Waiting
first: {a: 1}
second: {a: 1}
again: {a: 1}
zero timeout when done: {a: 1}
same exception: [true, true]
awaiting oneself is an Error: true
