--TEST--
A deadline or a cancellation does not cut a destructor that the collector happens to run in the task
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$leaveGarbage = function () use ($scheduler) {
    $object = new OnDestruct(fn() => attempt('destructor', fn() => $scheduler->sleep(0.02)));
    $object->cycle = $object;
};
$collect = function () use ($scheduler) {
    gc_collect_cycles();
    echo "collected\n";
    $scheduler->sleep(INF);
};

$scheduler->all([$leaveGarbage]);
attempt('deadline', fn() => $scheduler->timeout(0.001, $collect));

$scheduler->all([$leaveGarbage]);
attempt('cancelled', $scheduler->spawn(function () use ($collect) {
    Scheduler\Task::current()->cancel();
    $collect();
})->await(...));
?>
--EXPECT--
destructor: null
collected
deadline: throws TimeoutException
destructor: null
collected
cancelled: throws CancelledError
