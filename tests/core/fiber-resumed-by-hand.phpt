--TEST--
Resuming a task's Fiber by hand is a FiberError and harms nothing
--FILE--
<?php
use Scheduler\Deferred;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$meddle = fn (Fiber $fiber) => implode(', ', array_map(outcome(...), [
    $fiber->resume(...), $fiber->start(...), fn () => $fiber->throw(new Failure('injected')),
]));
$gate = new Deferred();
foreach (['await' => $gate->await(...), 'yield' => $scheduler->yield(...), 'suspend' => Fiber::suspend(...)] as $name => $wait) {
    $task = $scheduler->spawn(function () use ($wait, &$fiber) {
        $fiber = Fiber::getCurrent();
        $wait();
        return 'unharmed';
    });
    $scheduler->spawn(function () use ($name, $meddle, $gate, &$fiber) {
        echo "$name: {$meddle($fiber)}\n";
        $gate->isDone() || $gate->resolve();
    });
    show('task', $task->await());
}
echo "finished: {$meddle($fiber)}\n";

$task = $scheduler->spawn(function () use ($scheduler, &$fiber) {
    $fiber = Fiber::getCurrent();
    $scheduler->sleep(INF);
});
$scheduler->yield();
echo "from top level: {$meddle($fiber)}\n";
$task->cancel();
attempt('task', $task->await(...));
?>
--EXPECT--
await: throws FiberError, throws FiberError, throws FiberError
task: "unharmed"
yield: throws FiberError, throws FiberError, throws FiberError
task: "unharmed"
suspend: throws FiberError, throws FiberError, throws FiberError
task: "unharmed"
finished: throws FiberError, throws FiberError, throws FiberError
from top level: throws FiberError, throws FiberError, throws FiberError
task: throws CancelledError
