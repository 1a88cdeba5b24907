--TEST--
The task that forks goes on in both processes, and so does the code that awaits it
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/request.inc';

$scheduler = new Scheduler();
[$near, $far] = socketPair();
$other = $scheduler->spawn(fn () => show('other task', readAll($scheduler, $near, 1)));
$pid = $scheduler->spawn(function () use ($scheduler) {
    $pid = pcntl_fork();
    $scheduler->sleep(0.001);

    return $pid;
})->await();
if ($pid === 0) {
    $scheduler->run();
    exit(runFreshTasks() ? 7 : 1);
}
pcntl_waitpid($pid, $status);
show('child', pcntl_wexitstatus($status));
fwrite($far, 'x');
$other->await();
?>
--EXPECT--
child: 7
other task: "x"
