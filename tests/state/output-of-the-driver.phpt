--TEST--
Output with no buffer of the task's own goes where the driving code's output goes
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$scheduler->spawn(function () use ($scheduler) {
    echo 'plain ';
    ob_start();
    echo 'flushed ';
    $scheduler->yield();
    ob_end_flush();
    ob_start();
    echo 'left open';
});
ob_start();
echo 'before ';
$scheduler->run();
show('captured', ob_get_clean());

section("the driver's buffer changes while a task is parked in its own");
ob_start();
$scheduler->spawn(function () use ($scheduler) {
    ob_start();
    echo 'task ';
    $scheduler->sleep(0.001);
    ob_end_flush();
    echo 'again';
});
$scheduler->spawn(fn () => print 'first')->await();
$first = ob_get_clean();
ob_start();
$scheduler->run();
show('captured', [$first, ob_get_clean()]);

section('an output handler that waits');
ob_start(function ($text) use ($scheduler) {
    $scheduler->sleep(0.001);
    $scheduler->yield();
    return "<$text>";
}, 1);
$scheduler->all([fn () => print 'a', fn () => print 'b']);
ob_end_clean();
echo "\n";

section('exit() flushes the buffers of the exiting task');
showPhpRun('ob_start(); echo "driver\n"; (new Scheduler())->all([function () { ob_start(); echo "task\n"; exit(2); }]);');
?>
--EXPECT--
captured: "before plain flushed left open"
-- the driver's buffer changes while a task is parked in its own
captured: ["first", "task again"]
-- an output handler that waits
<a><b>
-- exit() flushes the buffers of the exiting task
driver
task
exit status: 2
