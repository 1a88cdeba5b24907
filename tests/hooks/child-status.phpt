--TEST--
A SIGCHLD handler, or another task, never takes the status that a parked call waits for
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$command = 'sleep 0.03; exit 7';
$calls = [
    'proc_close' => fn () => proc_close(proc_open($command, [], $pipes)),
    'pclose' => fn () => pclose(popen($command, 'r')),
    'exec' => fn () => [exec($command, $lines, $status), $status][1],
    'exec, whose output outlives it' => fn () => [exec('sleep 0.1 & exit 7', $lines, $status), $status][1],
    'system' => fn () => [system($command, $status), $status][1],
    'passthru' => fn () => [passthru($command, $status), $status][1],
];
$reapers = [
    'pcntl_waitpid' => fn (&$status) => pcntl_waitpid(-1, $status, WNOHANG),
    'pcntl_wait' => fn (&$status) => pcntl_wait($status, WNOHANG),
    'with usage' => fn (&$status) => pcntl_waitpid(-1, $status, WNOHANG, $usage),
];
$scheduler = new Scheduler();
pcntl_async_signals(true);
foreach ($reapers as $name => $reap) {
    $seen = [];
    pcntl_signal(SIGCHLD, function () use ($reap, &$seen) {
        while ($reap($status) > 0) {
            $seen[] = pcntl_wexitstatus($status);
        }
    });
    $other = proc_open('exit 3', [], $pipes);
    $statuses = $scheduler->all($calls, PATIENCE);
    runUntil($scheduler, 'the handler runs', function () use (&$seen) {
        return $seen !== [];
    });
    show($name, ['calls' => implode(' ', $statuses), 'handler' => $seen]);
}

pcntl_signal(SIGCHLD, SIG_DFL);
show('beside a task that waits for any child', $scheduler->all([$calls['proc_close'], fn () => pcntl_wait($status)], PATIENCE));
show('a popen() child that nobody closes yet', inTask(function () {
    $pipe = popen('exit 5', 'r');

    return pcntl_wait($status) > 0 ? pcntl_wexitstatus($status) : false;
}));
?>
--EXPECT--
pcntl_waitpid: {calls: "7 7 7 7 7 7", handler: [3]}
pcntl_wait: {calls: "7 7 7 7 7 7", handler: [3]}
with usage: {calls: "7 7 7 7 7 7", handler: [3]}
beside a task that waits for any child: [7, -1]
a popen() child that nobody closes yet: 5
