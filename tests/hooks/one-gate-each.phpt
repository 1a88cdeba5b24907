--TEST--
No function is given two interceptors, which would be logged when PHP starts
--FILE--
<?php
$command = [PHP_BINARY, '-d', 'extension=' . getenv('FIBER_SCHEDULER_SO'), '-d', 'error_log=', '-r', 'echo Scheduler::dump(), "started";'];
$process = proc_open($command, [1 => ['pipe', 'w'], 2 => ['redirect', 1]], $pipes);
echo stream_get_contents($pipes[1]);
?>
--EXPECT--
started
