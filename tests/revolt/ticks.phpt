--TEST--
Revolt driver: microtasks, deferred callbacks, events and timers run in the order of ticks
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

show('driver', EventLoop::getDriver()::class);
[$stream, $peer] = socketPair();

EventLoop::delay(0, says('tick 1: timer'));
EventLoop::onWritable($stream, function (string $id, $given) use ($stream) {
    show('tick 1: writable', $given === $stream);
    EventLoop::cancel($id);
});
EventLoop::defer(function () use (&$disabled, &$enabledAgain) {
    echo "tick 1: deferred\n";
    EventLoop::defer(says('tick 2: deferred'));
    EventLoop::queue(says('microtask before the next callback'));
    EventLoop::disable($disabled);
    EventLoop::disable($enabledAgain);
    EventLoop::enable($enabledAgain);
});
$disabled = EventLoop::defer(says('never'));
$enabledAgain = EventLoop::defer(says('tick 2: enabled again'));
EventLoop::queue(fn(int $first, int $second) => show('microtask', [$first, $second]), 1, second: 2);
EventLoop::run();

show('left', EventLoop::getIdentifiers() === [$disabled]);
show('type, enabled, referenced', [
    EventLoop::getType($disabled),
    EventLoop::isEnabled($disabled),
    EventLoop::isReferenced($disabled),
]);

section('a microtask owns its arguments');
EventLoop::queue(function (object $argument) {
    unset($argument);
    echo "after unset\n";
}, new OnDestruct(says('freed')));
EventLoop::run();
--EXPECT--
driver: "Scheduler\\Revolt\\Driver"
microtask: [1, 2]
tick 1: deferred
microtask before the next callback
tick 1: writable: true
tick 1: timer
tick 2: deferred
tick 2: enabled again
left: true
type, enabled, referenced: [Defer, false, true]
-- a microtask owns its arguments
freed
after unset
