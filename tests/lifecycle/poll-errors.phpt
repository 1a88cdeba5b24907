--TEST--
An error from ppoll, epoll_wait or timerfd_settime reaches the code that waits, unless a new poller cures it
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind('strace would trace valgrind');
exec('strace -o /dev/null true 2>&1', result_code: $status);
$status === 0 || exit('skip it takes strace to make system calls fail');
?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$script = temporaryFile('<?php require ' . var_export(__DIR__ . '/../support/core.php', true) . ';' . <<<'PHP'
    $scheduler = new Scheduler();
    [$near, $far] = socketPair();
    $wait = [
        'sleep' => fn() => $scheduler->sleep(0.01),
        'waitReadable' => fn() => $scheduler->waitReadable($near, 0.01),
        'twice' => fn() => [$scheduler->waitReadable($near, 0.01), $scheduler->waitReadable($near, 0.01)],
        'stream_select' => function () use ($near) {
            [$read, $none] = [[$near], null];
            return stream_select($read, $none, $none, 0, 10_000);
        },
    ][$argv[1]];
    try {
        echo describe($scheduler->spawn($wait)->await());
    } catch (RuntimeException $error) {
        echo $error->getMessage();
    }
    PHP);

$epollWait = '?epoll_wait,?epoll_pwait';
foreach ([
    ['ppoll', 'sleep', '1+'],
    ['ppoll', 'waitReadable', '1+'],
    ['ppoll', 'stream_select', '1+'],
    [$epollWait, 'waitReadable', '1+'],
    [$epollWait, 'stream_select', '1+'],
    [$epollWait, 'twice', '2'],
    ['timerfd_settime', 'waitReadable', '1+'],
    ['timerfd_settime', 'twice', '2'],
] as [$calls, $wait, $when]) {
    $php = escapeshellarg(PHP_BINARY) . ' ' . getenv('TEST_PHP_EXTRA_ARGS') . " -d error_log=/dev/null {$script} {$wait}";
    echo "{$wait}: ", shell_exec("timeout 20 strace -o /dev/null -e 'inject={$calls}:error=ENOMEM:when={$when}' {$php}"), "\n";
}
?>
--EXPECTF--
sleep: Cannot wait for descriptors or timers: %rCannot allocate memory|Out of memory%r (os error 12)
waitReadable: Cannot wait for descriptors or timers: %rCannot allocate memory|Out of memory%r (os error 12)
stream_select: Cannot wait for descriptors or timers: %rCannot allocate memory|Out of memory%r (os error 12)
waitReadable: Cannot wait for descriptors or timers: %rCannot allocate memory|Out of memory%r (os error 12)
stream_select: Cannot wait for descriptors or timers: %rCannot allocate memory|Out of memory%r (os error 12)
twice: [false, false]
waitReadable: Cannot wait for descriptors or timers: %rCannot allocate memory|Out of memory%r (os error 12)
twice: [false, false]
