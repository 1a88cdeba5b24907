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

section('stop() ends a suspension outside tasks too');
$timer = EventLoop::delay(3600, says('never'));
EventLoop::defer(function () {
    EventLoop::getDriver()->stop();
    EventLoop::defer(says('next tick'));
});
EventLoop::defer(says('same tick'));
try {
    ($suspension = EventLoop::getSuspension())->suspend();
} catch (Error $error) {
    echo strtok($error->getMessage(), "\n"), "\n";
}
$suspension->resume('too late');
show('the next wait', revoltDelay(0.001, 'goes on'));
EventLoop::getDriver()->stop();
show('after a stop() with nothing to stop', revoltDelay(0.001, 'goes on'));

section('but not a suspension in a task, nor one beside a run()');
$waiter = $scheduler->spawn(fn() => EventLoop::defer(EventLoop::getDriver()->stop(...)) ? revoltDelay(0.001, 'goes on') : null);
show('in a task', $waiter->await());
$suspension = EventLoop::getSuspension();
$scheduler->spawn(function () use ($suspension) {
    EventLoop::defer(EventLoop::getDriver()->stop(...));
    EventLoop::run();
    $suspension->resume(revoltDelay(0.001, 'goes on'));
});
show('beside', $suspension->suspend());
EventLoop::cancel($timer);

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
-- stop() ends a suspension outside tasks too
same tick
Event loop terminated without resuming the current suspension: stop() was called
next tick
the next wait: "goes on"
after a stop() with nothing to stop: "goes on"
-- but not a suspension in a task, nor one beside a run()
in a task: "goes on"
beside: "goes on"
-- run() in a task ends when another cancels the last callback
done: false
result: null
