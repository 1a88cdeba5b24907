--TEST--
Every stack keeps its guard page where guard markers are accepted and do nothing, as under qemu-user
--EXTENSIONS--
ffi
--INI--
memory_limit=-1
--SKIPIF--
<?php
require __DIR__ . '/support/platform.php';
require __DIR__ . '/../support/skip.php';
skipWithoutCommand('cc');
skipUnderValgrind('it cannot track this many stacks');
?>
--FILE--
<?php
require __DIR__ . '/support/platform.php';

show('filter', FFI::cdef('int ignore_guard_markers(void);', compiledLibrary('neighbour'))->ignore_guard_markers());

$guardPages = fn () => substr_count(file_get_contents('/proc/self/maps'), ' ---p ');
[$scheduler, $end, $before] = [new Scheduler(), new Scheduler\Deferred(), $guardPages()];
for ($count = 0; $count < 3000; $count++) {
    $scheduler->spawn(fn () => $end->await());
}
$scheduler->yield();
show('a guard page for each of 3000 stacks', $guardPages() - $before >= 3000);
$end->resolve();
$scheduler->run();
?>
--EXPECT--
filter: 0
a guard page for each of 3000 stacks: true
