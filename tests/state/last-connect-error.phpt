--TEST--
mysqli_connect_error() belongs to the task that connected
--EXTENSIONS--
mysqli
--FILE--
<?php
require __DIR__ . '/../support/serial.php';

mysqli_report(MYSQLI_REPORT_OFF);
$read = fn () => [mysqli_connect_errno(), mysqli_connect_error()];
$connect = fn (string $socket) => function () use ($socket, $read) {
    @mysqli_connect('localhost', socket: $socket);
    pause(2);
    return [$read(), ...Scheduler::current()->all([$read])];
};
show('errors', (new Scheduler())->all([$connect(__DIR__ . '/missing'), $connect(__FILE__ . '/socket'), $read]));
?>
--EXPECT--
errors: [[[2002, "No such file or directory"], [2002, "No such file or directory"]], [[2002, "Not a directory"], [2002, "Not a directory"]], [0, null]]
