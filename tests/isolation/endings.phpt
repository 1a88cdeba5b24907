--TEST--
Each task keeps its isolated values to the end, and shutdown code has those of the code outside tasks
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/../support/core.php';

foreach (['normal end', 'exit', 'fatal error', 'memory_limit', 'fork'] as $ending) {
    [$process, $output] = startPhp(['-r', 'require $argv[1]; endWithOwnValues($argv[2]);', __DIR__ . '/endings.inc', $ending]);
    echo "$ending: ", stream_get_contents($output), ', status ', proc_close($process), "\n";
}
?>
--EXPECT--
normal end: first start, shutdown outside, its task outside, finally parked, status 0
exit: first start, finally parked, shutdown outside, its task outside, status 0
fatal error: first start, shutdown outside, its task outside, status 255
memory_limit: first start, shutdown outside, its task outside, status 255
fork: first start, child ending, shutdown outside, its task outside, shutdown outside, its task outside, finally parked, status 0
