--TEST--
Silencing and error_reporting() stay in their task, also when its stack is reused
--INI--
error_reporting=E_ALL
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$reportsAll = fn () => error_reporting() === E_ALL;
show('beside a silenced wait', $scheduler->all([fn () => @[$scheduler->yield(), $reportsAll()][1], $reportsAll]));
show('under a silenced driver', @$scheduler->all([$reportsAll]));

$lowers = fn () => [error_reporting(E_ERROR), $scheduler->yield(), error_reporting() === E_ERROR][2];
show('beside a task that lowers it', $scheduler->all([$lowers, $reportsAll]));
show('top level', $reportsAll());
show('later tasks', $scheduler->all([fn () => error_reporting(E_ERROR) === E_ALL, $reportsAll, $reportsAll]));

error_reporting(E_WARNING);
show('tasks follow the level set at top level', $scheduler->spawn(fn () => error_reporting() === E_WARNING)->await());
?>
--EXPECT--
beside a silenced wait: [false, true]
under a silenced driver: [true]
beside a task that lowers it: [true, true]
top level: true
later tasks: [true, true, true]
tasks follow the level set at top level: true
