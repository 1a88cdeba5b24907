--TEST--
error_get_last() belongs to the task that caused it
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$last = fn () => error_get_last()['message'] ?? null;
$warns = fn (string $message) => fn () => [$last(), @trigger_error($message), $scheduler->yield(), $last()];
@trigger_error('top level');
show('tasks', $scheduler->all([$warns('a'), $warns('b'), error_clear_last(...)]));
show('top level', $last());
show('next task', $scheduler->spawn($last)->await());
?>
--EXPECT--
tasks: [[null, true, null, "a"], [null, true, null, "b"], null]
top level: "top level"
next task: null
