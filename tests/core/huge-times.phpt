--TEST--
INF and huge times wait until cancelled
--FILE--
<?php
use Scheduler\Deferred;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[$quiet, $peer] = socketPair();
foreach ([INF, PHP_FLOAT_MAX, 1e19, PHP_INT_MAX, 1.9e10, 9.3e9] as $seconds) {
    $tasks = array_map($scheduler->spawn(...), [
        fn () => $scheduler->sleep($seconds),
        fn () => $scheduler->waitReadable($quiet, $seconds),
        fn () => (new Deferred())->await($seconds),
        fn () => $scheduler->timeout($seconds, fn () => $scheduler->sleep(INF)),
    ]);
    $scheduler->sleep(0.002);
    $states = fn () => array_unique(array_map(fn ($task) => $task->state()->name, $tasks));
    $before = $states();
    array_walk($tasks, fn ($task) => $task->cancel());
    $scheduler->run($seconds);
    show(sprintf('%.1e', $seconds), [...$before, ...$states()]);
}
?>
--EXPECT--
INF: ["Waiting", "Cancelled"]
1.8e+308: ["Waiting", "Cancelled"]
1.0e+19: ["Waiting", "Cancelled"]
9.2e+18: ["Waiting", "Cancelled"]
1.9e+10: ["Waiting", "Cancelled"]
9.3e+9: ["Waiting", "Cancelled"]
