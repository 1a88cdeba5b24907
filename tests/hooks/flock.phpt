--TEST--
Waiting for a file lock parks only that task
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$locking = fn (Closure $lock, ?Closure $close = null) => new BlockingCall(
    latch: fn () => new LocalLatch(),
    client: fn () => [$path = temporaryFile(), fopen($path, 'r')],
    call: function (array $file, LocalLatch $latch, string $token) use ($lock) {
        flock($holder = fopen($file[0], 'r'), LOCK_EX | LOCK_NB);
        $latch->hold(fn () => fclose($holder));

        return $lock(...$file) ? $token : false;
    },
    close: $close,
);
$close = fn (array $file) => fclose($file[1]);
$calls = [
    'flock, exclusive' => $locking(fn (string $path, $file) => flock($file, LOCK_EX), $close),
    'flock, shared' => $locking(fn (string $path, $file) => flock($file, LOCK_SH), $close),
    'SplFileObject::flock' => $locking(fn (string $path) => (new SplFileObject($path))->flock(LOCK_EX)),
    'file_put_contents' => $locking(fn (string $path) => file_put_contents($path, 'text', LOCK_EX)),
];
showEndings($calls);
showContract($calls);

$path = temporaryFile('0');
showParity(['LOCK_NB' => fn () => [flock($holder = fopen($path, 'r'), LOCK_EX), flock(fopen($path, 'r'), LOCK_EX | LOCK_NB, $busy), $busy]]);

(new Scheduler())->all(array_fill(0, 8, function () use ($path) {
    flock($file = fopen($path, 'r'), LOCK_EX);
    $count = (int) file_get_contents($path);
    usleep(1000);
    file_put_contents($path, $count + 1);
}), PATIENCE);
show('increments under the lock', file_get_contents($path));
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
flock, exclusive: overlap cancel deadline close
flock, shared: overlap cancel deadline close
SplFileObject::flock: overlap cancel deadline
file_put_contents: overlap cancel deadline
same as in plain PHP: 1 of 1
increments under the lock: "8"
