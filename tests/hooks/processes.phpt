--TEST--
Waiting for a process or its pipes parks only that task
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$running = fn (Closure $run) => new BlockingCall(
    latch: fn () => new ShellLatch(),
    call: fn ($client, ShellLatch $latch, string $token) => rtrim($run($latch->command($token))),
);
$printing = fn (Closure $run) => $running(function (string $command) use ($run) {
    ob_start();
    try {
        $run($command);

        return ob_get_contents();
    } finally {
        ob_end_clean();
    }
});
$intoFile = fn (Closure $run) => $running(function (string $command) use ($run) {
    $run("{$command} >" . ($path = temporaryFile()));

    return file_get_contents($path);
});
$readingCat = fn (Closure $close) => new BlockingCall(
    latch: fn () => new LocalLatch(),
    client: fn () => [proc_open(['cat'], [['pipe', 'r'], ['pipe', 'w'], ['null']], $pipes), ...$pipes],
    call: function (array $child, LocalLatch $latch, string $token) {
        [, $input, $output] = $child;
        $latch->hold(fn () => is_resource($input) && @fwrite($input, "{$token}\n"));

        return rtrim(fgets($output));
    },
    close: $close,
);
$calls = [
    'exec' => $running(fn (string $command) => exec($command)),
    'shell_exec' => $running(shell_exec(...)),
    'system' => $printing(fn (string $command) => system($command)),
    'passthru' => $printing(fn (string $command) => passthru($command)),
    'popen' => $running(fn (string $command) => fgets(popen($command, 'r'))),
    'pclose' => $intoFile(fn (string $command) => pclose(popen($command, 'w'))),
    'proc_close' => $intoFile(fn (string $command) => proc_close(proc_open($command, [], $pipes))),
    'pcntl_waitpid' => $intoFile(function (string $command) {
        $process = proc_open($command, [], $pipes);
        pcntl_waitpid(proc_get_status($process)['pid'], $status);
    }),
    'a pipe, closed by fclose' => $readingCat(fn (array $child) => fclose($child[2])),
    'a pipe, closed by proc_close' => $readingCat(fn (array $child) => proc_close($child[0])),
];
showEndings($calls);
showContract($calls);

showParity([
    'exec' => fn () => [exec('echo one; echo "two  "; exit 3', $lines, $status), $lines, $status],
    'no such command' => fn () => [exec('/nonexistent 2>&1', $lines, $status), $status],
    'killed' => fn () => [exec('kill -9 $$', $lines, $status), $status],
    'no output' => fn () => shell_exec('true'),
    'much output' => fn () => strlen(shell_exec('head -c 1000000 /dev/zero')),
    'environment' => fn () => [putenv('GREETING=hello'), shell_exec('echo $GREETING; pwd')],
    'pclose' => fn () => pclose(popen('exit 4', 'r')),
    'popen for writing' => function () {
        $pipe = popen('wc -c >' . ($path = temporaryFile()), 'w');

        return [fwrite($pipe, str_repeat('x', 1_000_000)), pclose($pipe), file_get_contents($path)];
    },
    'one popen does not hold another open' => function () {
        [$first, $second] = [popen('cat', 'w'), popen('cat', 'w')];

        return [pclose($first), pclose($second)];
    },
    'proc_close' => fn () => proc_close(proc_open('sleep 0.01; exit 5', [], $pipes)),
    'not our child' => fn () => [pcntl_waitpid(1, $status), pcntl_get_last_error()],
]);

section('a process is fed by one task and drained by another');
$process = proc_open(['cat'], [['pipe', 'r'], ['pipe', 'w']], $pipes);
$scheduler = new Scheduler();
show('results', $scheduler->all([
    fn () => [fwrite($pipes[0], str_repeat('x', 1_000_000)), fclose($pipes[0])],
    fn () => strlen(stream_get_contents($pipes[1])),
], PATIENCE));
proc_close($process);

section('the last handle of a process goes while a task reads its pipe');
$process = proc_open(['cat'], [['pipe', 'r'], ['pipe', 'w']], $pipes);
$reader = $scheduler->spawn(fn () => fgets($pipes[1]));
letTasksPark($scheduler);
$process = null;
is_resource($pipes[0]) && fclose($pipes[0]);
show('the reader ends', in_array(resultOf($reader), ['false', 'throws ClosedException'], true));
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
exec: overlap cancel deadline
shell_exec: overlap cancel deadline
system: overlap cancel deadline
passthru: overlap cancel deadline
popen: overlap cancel deadline
pclose: overlap cancel deadline
proc_close: overlap cancel deadline
pcntl_waitpid: overlap cancel deadline
a pipe, closed by fclose: overlap cancel deadline close
a pipe, closed by proc_close: overlap cancel deadline close
same as in plain PHP: 11 of 11
-- a process is fed by one task and drained by another
results: [[1000000, true], 1000000]
-- the last handle of a process goes while a task reads its pipe
the reader ends: true
