--TEST--
A task's backtrace holds its own frames and never another task's
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function inFirst(Scheduler $scheduler) { $scheduler->yield(); return array_column(debug_backtrace(), 'function'); }
function inSecond(Scheduler $scheduler) { $scheduler->yield(); return array_column((new Exception())->getTrace(), 'function'); }
function spawnAndDrive(Scheduler $scheduler, array &$tasks)
{
    $tasks = [$scheduler->spawn(fn () => inFirst($scheduler)), $scheduler->spawn(fn () => inSecond($scheduler))];
    $scheduler->yield();
}

$scheduler = new Scheduler();
$tasks = [];
spawnAndDrive($scheduler, $tasks);
// The frame that started the tasks is gone by the time they look.
foreach ($tasks as $task) {
    show('frames', array_values(array_intersect($task->await(), ['inFirst', 'inSecond', 'spawnAndDrive'])));
}
?>
--EXPECT--
frames: ["inFirst"]
frames: ["inSecond"]
