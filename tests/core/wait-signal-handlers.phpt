--TEST--
waitSignal() lives beside pcntl handlers and restores what it replaced
--EXTENSIONS--
pcntl
posix
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
pcntl_async_signals(true);
$waitThen = function (int $signal, callable $action) use ($scheduler) {
    $task = $scheduler->spawn(fn () => $scheduler->waitSignal($signal) === $signal);
    letTasksPark($scheduler);
    $action($task);
    attempt('waiter', $task->await(...));
};
$raise = fn (int $signal) => posix_kill(getmypid(), $signal);

section('an earlier handler');
pcntl_signal(SIGUSR1, fn () => print "handler\n");
$waitThen(SIGUSR1, fn () => $raise(SIGUSR1));
$raise(SIGUSR1);

section('a handler set during the wait stays');
$waitThen(SIGUSR2, function ($task) {
    pcntl_signal(SIGUSR2, fn () => print "handler\n");
    $task->cancel();
});
$raise(SIGUSR2);

section('an ignored signal');
pcntl_signal(SIGHUP, SIG_IGN);
$waitThen(SIGHUP, fn () => $raise(SIGHUP));
$raise(SIGHUP);

foreach (['a signal' => 'posix_kill(getmypid(), SIGTERM)', 'a cancellation' => '$task->cancel()'] as $name => $end) {
    section("the default action after $name");
    showPhpRun(str_replace('END', $end, <<<'PHP'
        $scheduler = new Scheduler();
        $task = $scheduler->spawn(fn () => $scheduler->waitSignal(SIGTERM));
        letTasksPark($scheduler);
        END;
        $scheduler->run();
        echo "wait ended\n";
        posix_kill(getmypid(), SIGTERM);
        $scheduler->sleep(5);
        echo "survived\n";
        PHP));
}
?>
--EXPECT--
-- an earlier handler
handler
waiter: true
handler
-- a handler set during the wait stays
waiter: throws CancelledError
handler
-- an ignored signal
waiter: true
-- the default action after a signal
wait ended
exit status: 15
-- the default action after a cancellation
wait ended
exit status: 15
