--TEST--
A failure stops no other task and goes to exactly one handler
--FILE--
<?php
use Scheduler\{Deferred, Task};

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler(onError: fn (Throwable $error, Task $task) => show("scheduler's onError for {$task->name()}", $error));
$fail = fn () => throw new Failure('boom');

section("the task's onError");
$task = $scheduler->spawn($fail, function (Throwable $error, Task $failed) use (&$task) {
    show("task's onError", [$error, $failed === $task, $failed->state()]);
});
$scheduler->spawn(fn () => print "others go on\n");
$scheduler->run();
attempt('await', $task->await(...));
$task = null;

section('no handle');
$scheduler->spawn($fail, name: 'unheld');
$scheduler->run();

section('handle dropped later');
$task = $scheduler->spawn($fail, name: 'held');
$scheduler->run();
echo "dropping\n";
$task = null;
$scheduler->yield();

section('observed');
foreach (['await', 'error'] as $method) {
    $task = $scheduler->spawn($fail);
    $scheduler->run();
    attempt($method, $task->$method(...));
    $task = null;
    $scheduler->yield();
}

section('looking at the state, or a timed-out await, is not observing');
$gate = new Deferred();
$task = $scheduler->spawn($gate->await(...), name: 'glanced at');
attempt('await', fn () => $task->await(0.001));
$gate->reject(new Failure('late'));
$scheduler->run();
show('state', $task->state());
$task = null;
$scheduler->yield();
?>
--EXPECT--
-- the task's onError
task's onError: [Failure(boom), true, Failed]
others go on
await: throws Failure(boom)
-- no handle
scheduler's onError for unheld: Failure(boom)
-- handle dropped later
dropping
scheduler's onError for held: Failure(boom)
-- observed
await: throws Failure(boom)
error: Failure(boom)
-- looking at the state, or a timed-out await, is not observing
await: throws TimeoutException
state: Failed
scheduler's onError for glanced at: Failure(late)
