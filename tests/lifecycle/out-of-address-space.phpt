--TEST--
A task that gets no stack fails with an error that names the limit, and the rest finish
--EXTENSIONS--
posix
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind('it shares the address space');
?>
--FILE--
<?php
require __DIR__ . '/request.inc';

$scheduler = new Scheduler();
$start = new Scheduler\Deferred();
$tasks = array_fill(0, 1000, fn () => $start->await());
runFreshTasks();

preg_match('/VmSize:\s*(\d+)/', file_get_contents('/proc/self/status'), $size);
posix_setrlimit(POSIX_RLIMIT_AS, ($size[1] << 10) + (200 << 20), POSIX_RLIMIT_INFINITY);
$scheduler->spawn(fn () => [letTasksPark($scheduler), $start->resolve()]);
$settled = $scheduler->settle($tasks);

show('states', array_values(array_unique(array_map(fn ($task) => $task->state()->name, $settled))));
showMentions('error', end($settled)->error()->getMessage(), 'stack', 'ulimit -v');
show('afterwards', runFreshTasks());
?>
--EXPECT--
states: ["Succeeded", "Failed"]
error: complete
afterwards: true
