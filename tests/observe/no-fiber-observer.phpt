--TEST--
With no Fiber observer, a task gets no context of its own
--SKIPIF--
<?php if (function_exists('xdebug_info') && xdebug_info('mode')) exit('skip Xdebug is a Fiber observer');
--FILE--
<?php
$scheduler = new Scheduler();
$task = fn () => null;
$scheduler->spawn($task);
for ($count = 0; $count < 1000; $count++) {
    $scheduler->spawn($task);
}
// Each context would be in an object.
var_dump(spl_object_id(new stdClass()) < 100);
$scheduler->run();
?>
--EXPECT--
bool(true)
