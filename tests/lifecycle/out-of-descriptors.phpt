--TEST--
With no descriptor left, a wait works or fails with an error that names the limit, and later waits work
--EXTENSIONS--
pcntl
posix
--FILE--
<?php
require __DIR__ . '/request.inc';

$scheduler = new Scheduler();
[$source, $sink] = [socketPair(), socketPair()];
$waits = [
    'sleep' => fn () => $scheduler->sleep(0.0005),
    'usleep' => fn () => usleep(500),
    'waitReadable' => fn () => $scheduler->waitReadable($source[0], 0.001),
    'pipe' => fn () => [fwrite($source[1], 'x'), $scheduler->pipe($source[0], $sink[0], 1)],
    'waitSignal' => fn () => $scheduler->any([fn () => $scheduler->waitSignal(SIGUSR1), after(0.001, null)]),
    'lookup' => fn () => gethostbyname('localhost'),
];
// The loop needs several descriptors, and each of them can be the one too many.
foreach ([0, 1, 2, 3] as $spare) {
    show("{$spare} to spare", inChild(function () use ($scheduler, $waits, $spare) {
        posix_setrlimit(POSIX_RLIMIT_NOFILE, 64, (int) posix_getrlimit()['hard openfiles']);
        for ($files = []; $file = @fopen('/dev/null', 'r'); $files[] = $file);
        array_splice($files, 0, $spare);

        foreach ($scheduler->settle($waits) as $name => $task) {
            if ($task->error() !== null && !str_contains($task->error()->getMessage(), 'ulimit -n')) {
                show($name, $task->error()->getMessage());
            }
        }
        $files = [];
        $scheduler->all($waits);
    }));
}
?>
--EXPECT--
0 to spare: "status 0"
1 to spare: "status 0"
2 to spare: "status 0"
3 to spare: "status 0"
