--TEST--
Merged stacks stay in mappings of bounded size, so that fork() still works
--EXTENSIONS--
pcntl
--INI--
memory_limit=-1
fiber.stack_size=16M
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind('it cannot track this many stacks');
?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$end = new Scheduler\Deferred();
for ($count = 0; $count < 8000; $count++) {
    $scheduler->spawn($end->await(...));
}
$scheduler->yield();

preg_match_all('/^(\w+)-(\w+) rw/m', file_get_contents('/proc/self/maps'), $ranges);
$sizes = array_map(fn($start, $end) => hexdec($end) - hexdec($start), $ranges[1], $ranges[2]);
show('no mapping over 2 GB', max($sizes) <= (2 << 30));
show('proc_open', proc_close(proc_open('exit 7', [], $pipes)));
$end->resolve();
$scheduler->run();
?>
--EXPECT--
no mapping over 2 GB: true
proc_open: 7
