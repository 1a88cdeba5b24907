--TEST--
Shutdown code that waits for a task which exit() or a fatal error stopped is told so, also if signals have handlers
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$program = <<<'PHP'
    ini_set('display_errors', '0');
    ini_set('log_errors', '0');
    pcntl_async_signals(true);
    pcntl_signal(SIGUSR1, fn () => null);
    $done = new Scheduler\Deferred();
    register_shutdown_function(function () use ($done) {
        try {
            $done->await();
        } catch (Error $error) {
            echo $error::class;
        }
    });
    (new Scheduler())->spawn(function () use ($done, $argv) {
        try {
            eval($argv[1]);
        } finally {
            $done->resolve();
        }
    })->await();
    PHP;
foreach (['exit' => 'exit(3);', 'fatal error' => 'function strlen() {}'] as $ending => $code) {
    [$process, $output] = startPhp(['-r', $program, $code]);
    echo "$ending: ", stream_get_contents($output), ', status ', proc_close($process), "\n";
}
?>
--EXPECT--
exit: Scheduler\DeadlockError, status 3
fatal error: Scheduler\DeadlockError, status 255
