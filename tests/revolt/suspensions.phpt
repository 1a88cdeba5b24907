--TEST--
Revolt driver: a suspension works at top level, in a task, in a callback and in a Fiber
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

$scheduler = new Scheduler();

show('top level', revoltDelay(0.001, 'a'));
show('task', $scheduler->spawn(fn() => revoltDelay(0.001, 'b'))->await());
EventLoop::queue(fn() => show('callback', revoltDelay(0.001, 'c')));
EventLoop::run();
(new Fiber(fn() => show('fiber', revoltDelay(0.001, 'd'))))->start();

$suspension = EventLoop::getSuspension();
show('same object', $suspension === EventLoop::getSuspension());
EventLoop::queue($suspension->throw(...), new Failure('thrown'));
attempt('throw', $suspension->suspend(...));
$scheduler->spawn(fn() => $suspension->resume('e'));
show('resumed by a task', $suspension->suspend());

section('it goes on before any later microtask or callback');
$task = $scheduler->spawn(function () {
    $suspension = EventLoop::getSuspension();
    EventLoop::defer(function () use ($suspension) {
        EventLoop::queue(says('earlier microtask'));
        $suspension->resume();
        EventLoop::queue(says('later microtask'));
    });
    $rival = EventLoop::defer(fn() => $suspension->resume());
    $suspension->suspend();
    EventLoop::cancel($rival);
    echo "resumed\n";
});
$task->await();
EventLoop::run();

section('misuse');
attempt('resume first', $suspension->resume(...));
attempt('from another fiber', $scheduler->spawn($suspension->suspend(...))->await(...));
EventLoop::queue(function () use ($suspension) {
    $suspension->resume('first');
    attempt('resume twice', fn() => $suspension->resume('second'));
});
show('result', $suspension->suspend());
attempt('negative delay', fn() => EventLoop::delay(-1, says('never')));
attempt('NAN interval', fn() => EventLoop::repeat(NAN, says('never')));
attempt('not a stream', fn() => EventLoop::onReadable('stream', says('never')));
attempt('unknown id', fn() => EventLoop::enable('unknown'));

section('nothing left to resume it');
$idle = EventLoop::unreference(EventLoop::repeat(3600, says('never')));
showMentions('alone', thrownBy($suspension->suspend(...))->getMessage(), 'terminated without resuming');
EventLoop::cancel($idle);
$stuck = $scheduler->spawn(fn() => EventLoop::getSuspension()->suspend());
attempt('in a task', $stuck->await(...));
$stuck->cancel();
$scheduler->run();
--EXPECT--
top level: "a"
task: "b"
callback: "c"
fiber: "d"
same object: true
throw: throws Failure(thrown)
resumed by a task: "e"
-- it goes on before any later microtask or callback
earlier microtask
resumed
later microtask
-- misuse
resume first: throws Error
from another fiber: throws Error
resume twice: throws Error
result: "first"
negative delay: throws ValueError
NAN interval: throws ValueError
not a stream: throws TypeError
unknown id: throws InvalidCallbackError
-- nothing left to resume it
alone: complete
in a task: throws DeadlockError
