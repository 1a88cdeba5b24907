--TEST--
Revolt driver: it works in both processes after a fork
--EXTENSIONS--
pcntl
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

[$stream, $peer] = socketPair();
$reader = EventLoop::onReadable($stream, function (string $id, $stream) {
    show('parent read', fread($stream, 100));
    EventLoop::cancel($id);
});
revoltDelay(0.001);
EventLoop::defer(static fn() => null);

$child = pcntl_fork();
if ($child === 0) {
    EventLoop::cancel($reader);
    fwrite($peer, revoltDelay(0.001, 'from the child'));
    exit(5);
}
pcntl_waitpid($child, $status);
show('child ended with', pcntl_wexitstatus($status));
EventLoop::run();
--EXPECT--
child ended with: 5
parent read: "from the child"
