--TEST--
Error handlers belong to the task that set them
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$handler = fn (string $owner) => fn ($level, $message) => print "$owner handles $message\n";
set_error_handler($handler('top level'));
$guarded = fn (string $name) => function () use ($scheduler, $handler, $name) {
    set_error_handler($handler($name));
    $scheduler->yield();
    set_error_handler($handler("$name inner"), E_USER_NOTICE);
    $scheduler->yield();
    trigger_error("{$name}1");
    restore_error_handler();
    $scheduler->yield();
    trigger_error("{$name}2", E_USER_WARNING);
    restore_error_handler();
    $scheduler->yield();
    trigger_error("{$name}3");
};
$scheduler->all([$guarded('a'), $guarded('b'), fn () => [$scheduler->yield(), trigger_error('a task without one')]]);

section('a handler left set ends with its task');
$task = $scheduler->spawn(fn () => [set_error_handler($handler('forgetful')), $scheduler->yield()]);
$scheduler->yield();
trigger_error('while it is parked');
$task->await();
trigger_error('after it ended');
$scheduler->spawn(fn () => trigger_error('the next task'))->await();

section('a shared handler that waits');
set_error_handler(function ($level, $message) use ($scheduler) {
    $scheduler->yield();
    echo "handled $message\n";
});
$scheduler->all([fn () => trigger_error('first'), fn () => trigger_error('second')]);
trigger_error('at top level');
restore_error_handler();
trigger_error('restored');
?>
--EXPECT--
top level handles a task without one
a inner handles a1
b inner handles b1
a handles a2
b handles b2
top level handles a3
top level handles b3
-- a handler left set ends with its task
top level handles while it is parked
top level handles after it ended
top level handles the next task
-- a shared handler that waits
handled first
handled second
handled at top level
top level handles restored
