--TEST--
dump() describes a task in any wait, and disturbs none
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$waits = endlessWaits($scheduler);
$tasks = array_map(fn ($name) => $scheduler->spawn(function () use ($waits, $name) {
    (fn () => yield $waits[$name]())()->current();
}, name: "in $name"), array_keys($waits));
letTasksPark($scheduler);
showMentions('dump', Scheduler::dump(), ...array_map(fn ($task) => $task->name(), $tasks));

$states = fn () => array_unique(array_map(fn ($task) => $task->state()->name, $tasks));
letTasksPark($scheduler);
show('states', $states());
array_walk($tasks, fn ($task) => $task->cancel());
new OnDestruct(fn () => showMentions('from a destructor', Scheduler::dump(), 'in sleep'));
$scheduler->run();
show('states', $states());
?>
--EXPECT--
dump: complete
states: ["Waiting"]
from a destructor: complete
states: ["Cancelled"]
