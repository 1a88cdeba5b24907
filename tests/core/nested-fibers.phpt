--TEST--
A wait in a user's Fiber or generator parks the whole task
--FILE--
<?php
use Scheduler\{Deferred, Task};

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$gate = new Deferred();
$task = $scheduler->spawn(function () use ($gate, &$nested) {
    $outer = Fiber::getCurrent();
    $self = Task::current();
    $nested = new Fiber(function () use ($gate, $self, &$nested) {
        $value = $gate->await();
        show('same Fiber and task', [Fiber::getCurrent() === $nested, Task::current() === $self]);
        return Fiber::suspend($value);
    });
    show('start() returned', $nested->start());
    $nested->resume('back');
    show('result', [$nested->getReturn(), Fiber::getCurrent() === $outer]);
});
$scheduler->yield();
show('task', $task->state());
attempt('resuming the nested Fiber', $nested->resume(...));
$gate->resolve('value');
$task->await();

section('cancellation unwinds both');
$task = $scheduler->spawn(function () {
    try {
        (new Fiber(fn () => (new Fiber(parksUntilCancelled('nested Fiber')))->start()))->start();
    } finally {
        echo "task cleaned up\n";
    }
});
$scheduler->yield();
$task->cancel();
attempt('task', $task->await(...));

section('generators');
$count = function ($from) use ($scheduler) {
    foreach ([$from, $from + 1] as $number) {
        $scheduler->yield();
        yield $number;
    }
};
$collect = fn ($from) => fn () => iterator_to_array((fn () => yield from $count($from))());
show('results', $scheduler->all([$collect(1), $collect(10)]));
?>
--EXPECT--
task: Waiting
resuming the nested Fiber: throws FiberError
same Fiber and task: [true, true]
start() returned: "value"
result: ["back", true]
-- cancellation unwinds both
nested Fiber cleaned up
task cleaned up
task: throws CancelledError
-- generators
results: [[1, 2], [10, 11]]
