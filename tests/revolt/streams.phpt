--TEST--
Revolt driver: stream callbacks are level-triggered, and a closed stream is reported
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

$scheduler = new Scheduler();
[$stream, $peer] = socketPair();

section('called until everything is read, from PHP\'s buffer too');
fwrite($peer, "one\ntwo\n");
EventLoop::onReadable($stream, function (string $id, $stream) use ($peer) {
    $line = fgets($stream);
    show('read', $line);
    match ($line) {
        "two\n" => fclose($peer),
        false => EventLoop::cancel($id),
        default => null,
    };
});
EventLoop::run();

section('writable once the peer has read');
[$stream, $peer] = socketPair();
$sent = fillSendBuffer($stream);
EventLoop::onWritable($stream, function (string $id) {
    echo "writable\n";
    EventLoop::cancel($id);
});
letTasksPark($scheduler);
echo "peer reads\n";
readAll($scheduler, $peer, $sent);
EventLoop::run();

section('a reply that came while the loop was held beats its timeout');
$reader = EventLoop::onReadable($stream, function (string $id) use (&$timeout) {
    echo "reply\n";
    EventLoop::cancel($id);
    EventLoop::cancel($timeout);
});
letTasksPark($scheduler);
EventLoop::defer(function () use ($scheduler, $peer, &$timeout) {
    $timeout = EventLoop::delay(0.001, says('timed out'));
    fwrite($peer, 'x');
    for ($until = $scheduler->now() + 0.01; $scheduler->now() < $until;);
});
EventLoop::run();
fread($stream, 1);

section('closing and cancelling, in that order');
$id = EventLoop::onReadable($stream, says('never'));
letTasksPark($scheduler);
fclose($stream);
EventLoop::cancel($id);
letTasksPark($scheduler);
EventLoop::run();

section('closing alone');
[$stream, $peer] = socketPair();
$id = EventLoop::onReadable($stream, says('never'));
letTasksPark($scheduler);
fclose($stream);
EventLoop::setErrorHandler(fn(Throwable $error) => show('handled', [$error, $error->getPrevious()]));
EventLoop::run();
show('enabled', EventLoop::isEnabled($id));
--EXPECT--
-- called until everything is read, from PHP's buffer too
read: "one\n"
read: "two\n"
read: false
-- writable once the peer has read
peer reads
writable
-- a reply that came while the loop was held beats its timeout
reply
-- closing and cancelling, in that order
-- closing alone
handled: [Error, ClosedException]
enabled: false
