--TEST--
25,000 tasks park under memory_limit=128M, and their memory is given back
--INI--
memory_limit=128M
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind('it cannot track this many stacks');
?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$start = new Scheduler\Deferred();
$finished = 0;
$heapBefore = memory_get_usage();
for ($count = 0; $count < 25_000; $count++) {
    $scheduler->spawn(function () use ($start, &$finished) {
        $start->await();
        $finished++;
    });
}
$scheduler->yield();
show('parked', array_count_values(array_map(fn ($task) => $task->state()->name, $scheduler->tasks())));
$heapParked = memory_get_usage();

$start->resolve();
$scheduler->run();
show('finished', $finished);
show('most stacks are given back', $scheduler->stats()['idle_stacks'] <= 2500);
show('most heap is given back', memory_get_usage() - $heapBefore < ($heapParked - $heapBefore) / 10);
?>
--EXPECT--
parked: {Waiting: 25000}
finished: 25000
most stacks are given back: true
most heap is given back: true
