--TEST--
state(), isDone(), error() and name() follow a task through its life
--FILE--
<?php
use Scheduler\{Deferred, Task, TaskState};

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$status = fn (Task $task) => [$task->state(), $task->isDone(), $task->error()];
show('cases', TaskState::cases());

$gate = new Deferred();
$task = $scheduler->spawn(function () use ($gate, $status) {
    show('inside', $status(Task::current()));
    $gate->await();
}, name: 'worker');
show('queued', $status($task));
$scheduler->yield();
show('parked', $status($task));
$gate->resolve();
show('woken', $status($task));
$scheduler->run();
show('returned', $status($task));

$failed = $scheduler->spawn(fn () => throw new Failure('boom'));
$cancelled = $scheduler->spawn(fn () => $scheduler->sleep(INF));
$scheduler->yield();
$cancelled->cancel();
$scheduler->run();
show('threw', $status($failed));
show('cancelled', $status($cancelled));

show('given name', $task->name());
show('made names have an id', preg_match('/\d/', $failed->name()) === 1);
show('made names differ', $failed->name() !== $cancelled->name());
?>
--EXPECT--
cases: [Ready, Running, Waiting, Succeeded, Failed, Cancelled]
queued: [Ready, false, null]
inside: [Running, false, null]
parked: [Waiting, false, null]
woken: [Ready, false, null]
returned: [Succeeded, true, null]
threw: [Failed, true, Failure(boom)]
cancelled: [Cancelled, true, CancelledError]
given name: "worker"
made names have an id: true
made names differ: true
