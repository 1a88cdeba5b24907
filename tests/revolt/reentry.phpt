--TEST--
Revolt driver: a callback is called again while it is suspended, but not while it blocks
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

[$stream, $peer] = socketPair();

$kinds = [
    'repeat' => fn(Closure $callback) => EventLoop::repeat(0, $callback),
    'writable' => fn(Closure $callback) => EventLoop::onWritable($stream, $callback),
];
$waits = ['usleep' => fn() => usleep(10_000), 'suspension' => fn() => revoltDelay(0)];

foreach ($kinds as $kind => $register) {
    foreach ($waits as $name => $wait) {
        $calls = $inside = $deepest = 0;
        $register(function (string $id) use ($wait, &$calls, &$inside, &$deepest) {
            if (++$calls === 3) {
                EventLoop::cancel($id);
            }
            $deepest = max($deepest, ++$inside);
            // Two in a row outlast a tick.
            $wait();
            $wait();
            $inside--;
        });
        EventLoop::run();
        show("{$kind}, {$name}", ['calls' => $calls, 'overlap' => $deepest > 1]);
    }
}
--EXPECT--
repeat, usleep: {calls: 3, overlap: false}
repeat, suspension: {calls: 3, overlap: true}
writable, usleep: {calls: 3, overlap: false}
writable, suspension: {calls: 3, overlap: true}
