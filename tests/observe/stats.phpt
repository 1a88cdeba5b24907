--TEST--
stats() counts what is live, and totals spawns, switches and polls
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$keys = ['tasks', 'ready', 'timers', 'descriptors', 'stacks', 'idle_stacks', 'spawned', 'switches', 'polls'];
$stats = fn (string ...$keys) => array_map(fn ($key) => $scheduler->stats()[$key], array_combine($keys, $keys));
show('at first', $stats(...$keys));

[$near, $far] = socketPair();
$tasks = array_map($scheduler->spawn(...), [after(3600, null), after(3600, null), fn () => $scheduler->waitReadable($near)]);
show('queued', $stats('tasks', 'ready', 'timers', 'stacks', 'spawned'));
letTasksPark($scheduler);
show('parked', $stats('tasks', 'ready', 'timers', 'descriptors', 'stacks', 'spawned'));

$before = $scheduler->stats();
fwrite($far, 'x');
$tasks[2]->await();
fclose($near);
show('grew', [$scheduler->stats()['switches'] > $before['switches'], $scheduler->stats()['polls'] > $before['polls']]);
array_walk($tasks, fn ($task) => $task->cancel());
$scheduler->run();
show('done', $stats('tasks', 'ready', 'timers', 'descriptors', 'spawned'));
show('stacks are kept for reuse', $scheduler->stats()['idle_stacks'] > 0);

section('yielding does not poll each time');
$before = $scheduler->stats()['polls'];
$scheduler->all(array_fill(0, 100, fn () => letTasksPark($scheduler)));
show('few polls', $scheduler->stats()['polls'] - $before < 100);
?>
--EXPECT--
at first: {tasks: 0, ready: 0, timers: 0, descriptors: 0, stacks: 0, idle_stacks: 0, spawned: 0, switches: 0, polls: 0}
queued: {tasks: 3, ready: 3, timers: 0, stacks: 0, spawned: 3}
parked: {tasks: 3, ready: 0, timers: 2, descriptors: 1, stacks: 3, spawned: 3}
grew: [true, true]
done: {tasks: 0, ready: 0, timers: 0, descriptors: 0, spawned: 3}
stacks are kept for reuse: true
-- yielding does not poll each time
few polls: true
