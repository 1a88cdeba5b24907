--TEST--
STDIN can be waited on when it is a file, /dev/null or a pipe
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$code = '$scheduler = new Scheduler(); show("read", $scheduler->spawn(fn () => [$scheduler->waitReadable(STDIN), fgets(STDIN)])->await());';
showPhpRun($code, ['file', temporaryFile('from a file'), 'r']);
showPhpRun($code, ['file', '/dev/null', 'r']);
$writer = proc_open(['printf', 'from a pipe'], [1 => ['pipe', 'w']], $pipes);
showPhpRun($code, $pipes[1]);
proc_close($writer);
?>
--EXPECT--
read: [true, "from a file"]
exit status: 0
read: [true, false]
exit status: 0
read: [true, "from a pipe"]
exit status: 0
