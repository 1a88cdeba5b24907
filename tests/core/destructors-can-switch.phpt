--TEST--
From PHP 8.4, a destructor can wait for another task
--SKIPIF--
<?php if (PHP_VERSION_ID < 80400) die('skip destructors cannot switch before PHP 8.4'); ?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$await = fn () => attempt('destructor', $scheduler->spawn(after(0.001, 'awaited'))->await(...));
$free = function () use ($await) {
    new OnDestruct($await);
    $object = new OnDestruct($await);
    $object->cycle = $object;
    unset($object);
    gc_collect_cycles();
    echo "freed\n";
};
$free();
$scheduler->spawn($free)->await();

section('a map() in a collected destructor still waits for its children');
$object = new OnDestruct(function () use ($scheduler) {
    $child = function (int $seconds) use ($scheduler) {
        try {
            $scheduler->sleep($seconds);
        } finally {
            echo "child {$seconds} ended\n";
        }
    };
    foreach ($scheduler->map([0, 3600], $child, 2) as $_) {
        break;
    }
    echo "left\n";
});
$object->cycle = $object;
unset($object);
$scheduler->spawn(gc_collect_cycles(...))->await();
?>
--EXPECT--
destructor: "awaited"
destructor: "awaited"
freed
destructor: "awaited"
destructor: "awaited"
freed
-- a map() in a collected destructor still waits for its children
child 0 ended
child 3600 ended
left
