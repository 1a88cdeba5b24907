--TEST--
Waiting for any child process parks only that task
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$scheduler = new Scheduler();
foreach (['pcntl_wait' => fn (&$status) => pcntl_wait($status), 'pcntl_waitpid' => fn (&$status) => pcntl_waitpid(-1, $status)] as $name => $wait) {
    $process = proc_open('read line; exit 7', [['pipe', 'r']], $pipes);
    $pid = proc_get_status($process)['pid'];
    attempt("{$name}, with a deadline", fn () => $scheduler->timeout(0.01, fn () => $wait($status)));
    show($name, $scheduler->all([fn () => [$wait($status) === $pid, pcntl_wexitstatus($status)], fn () => fclose($pipes[0])], PATIENCE)[0]);
}
?>
--EXPECT--
pcntl_wait, with a deadline: throws TimeoutException
pcntl_wait: [true, 7]
pcntl_waitpid, with a deadline: throws TimeoutException
pcntl_waitpid: [true, 7]
