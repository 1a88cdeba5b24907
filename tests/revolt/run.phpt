--TEST--
Revolt driver: what keeps run() going
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

$scheduler = new Scheduler();
[$stream, $peer] = socketPair();

section('not unreferenced callbacks, nor suspended ones, nor other tasks');
$other = $scheduler->spawn(fn() => $scheduler->sleep(INF));
EventLoop::unreference(EventLoop::repeat(3600, says('never')));
EventLoop::unreference(EventLoop::onReadable($stream, says('never')));
EventLoop::defer(function () use (&$suspension) {
    ($suspension = EventLoop::getSuspension())->suspend();
    echo "resumed in the next run\n";
});
EventLoop::run();
show('running', EventLoop::getDriver()->isRunning());
$suspension->resume();
EventLoop::run();
$other->cancel();

section('a callback that is parked in a wait of the scheduler');
EventLoop::defer(function () use ($scheduler) {
    $scheduler->sleep(0.01);
    show('running', EventLoop::getDriver()->isRunning());
    attempt('run again', EventLoop::run(...));
});
EventLoop::run();

section('work that destructors of garbage make');
$garbage = new OnDestruct(fn() => EventLoop::defer(says('deferred by a destructor')));
$garbage->cycle = $garbage;
unset($garbage);
EventLoop::run();

section('stop() finishes the tick, and the rest waits for the next run');
EventLoop::defer(function () {
    EventLoop::getDriver()->stop();
    EventLoop::defer(says('next tick'));
});
EventLoop::defer(says('same tick'));
EventLoop::run();
letTasksPark($scheduler);
echo "stopped\n";
EventLoop::run();

section('run() in a task ends when another cancels the last callback');
$timer = EventLoop::delay(3600, says('never'));
$runner = $scheduler->spawn(EventLoop::run(...));
letTasksPark($scheduler);
show('done', $runner->isDone());
EventLoop::cancel($timer);
show('result', $runner->await());
--EXPECT--
-- not unreferenced callbacks, nor suspended ones, nor other tasks
running: false
resumed in the next run
-- a callback that is parked in a wait of the scheduler
running: true
run again: throws Error
-- work that destructors of garbage make
deferred by a destructor
-- stop() finishes the tick, and the rest waits for the next run
same tick
stopped
next tick
-- run() in a task ends when another cancels the last callback
done: false
result: null
