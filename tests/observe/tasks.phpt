--TEST--
tasks() lists the unfinished tasks of its scheduler
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$other = new Scheduler();
$names = fn (Scheduler $of) => array_map(fn ($task) => $task->name(), $of->tasks());
show('none', $scheduler->tasks());

$held = $scheduler->spawn(after(INF, null), name: 'held');
$scheduler->spawn(after(INF, null), name: 'unheld');
$scheduler->spawn(fn () => show('from inside', $names($scheduler)), name: 'quick');
$other->spawn(after(INF, null), name: 'foreign');
show('queued', $names($scheduler));
$scheduler->yield();
show('parked', [$names($scheduler), $names($other)]);
show('same handle', $scheduler->tasks()[0] === $held);
show('children of a group', $scheduler->all([fn () => count($scheduler->tasks()), fn () => null])[0]);

foreach ([...$scheduler->tasks(), ...$other->tasks()] as $task) {
    $task->cancel();
}
$scheduler->run();
$other->run();
show('left', [$scheduler->tasks(), $other->tasks()]);
?>
--EXPECT--
none: []
queued: ["held", "unheld", "quick"]
from inside: ["held", "unheld", "quick"]
parked: [["held", "unheld"], ["foreign"]]
same handle: true
children of a group: 4
left: [[], []]
