--TEST--
A destructor can sleep and wait for I/O, by refcount and by the cycle collector
--FILE--
<?php
use Scheduler\Deferred;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$waits = function () use ($scheduler) {
    [$near, $far] = socketPair();
    $start = $scheduler->now();
    $scheduler->yield();
    $scheduler->sleep(0.002);
    $slept = $scheduler->now() - $start >= 0.0019;
    $quiet = $scheduler->waitReadable($near, 0.001);
    fwrite($far, 'x');
    show('destructor', [$slept, $quiet, $scheduler->waitReadable($near), $scheduler->waitWritable($near)]);
};
$byRefcount = function () use ($waits) { new OnDestruct($waits); };
$byCollector = function () use ($waits) {
    $object = new OnDestruct($waits);
    $object->cycle = $object;
    unset($object);
    gc_collect_cycles();
};

foreach (['refcount' => $byRefcount, 'collector' => $byCollector] as $name => $free) {
    section($name);
    $free();
    $scheduler->spawn(function () use ($free) {
        $free();
        // A stale wake-up would end this wait some other way.
        attempt('next wait', fn () => (new Deferred())->await(0.01));
    })->await();
}

section('a result that nobody holds');
$scheduler->spawn(fn () => new OnDestruct($waits));
$scheduler->run();

section('the callable of a task that never starts');
$captured = new OnDestruct($waits);
$scheduler->spawn(function () use ($captured) {})->cancel();
unset($captured);
$scheduler->run();
?>
--EXPECT--
-- refcount
destructor: [true, false, true, true]
destructor: [true, false, true, true]
next wait: throws TimeoutException
-- collector
destructor: [true, false, true, true]
destructor: [true, false, true, true]
next wait: throws TimeoutException
-- a result that nobody holds
destructor: [true, false, true, true]
-- the callable of a task that never starts
destructor: [true, false, true, true]
