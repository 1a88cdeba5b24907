--TEST--
Revolt driver: an error in a callback goes to the handler, else the waiting program, else the log
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

$scheduler = new Scheduler();
$fail = fn(string $message) => fn() => throw new Failure($message);
$cause = function (callable $call) {
    $error = thrownBy($call);
    return [$error, $error->getPrevious()];
};

EventLoop::defer($fail('a'));
EventLoop::defer(says('kept for the next run'));
show('run', $cause(EventLoop::run(...)));
EventLoop::run();

EventLoop::defer(fn() => 'a value');
show('callback that returns', $cause(EventLoop::run(...)));

EventLoop::queue($fail('b'));
show('suspension', $cause(fn() => revoltDelay(3600)));

section('tasks that wait on the driver go on');
$task = $scheduler->spawn(fn() => revoltDelay(0, 'done'));
EventLoop::defer($fail('c'));
show('run', $cause(EventLoop::run(...)));
show('task', $task->await());

showMentions('log', logOf(function () use ($scheduler, $fail) {
    EventLoop::queue($fail('nobody to tell'));
    show('task', $scheduler->spawn(fn() => revoltDelay(0.001, 'done'))->await());
}), 'UncaughtThrowable', 'nobody to tell');

section('handler');
EventLoop::setErrorHandler(fn(Throwable $error) => show('handled after a wait', revoltDelay(0, $error)));
EventLoop::defer($fail('d'));
EventLoop::run();
EventLoop::setErrorHandler($fail('from the handler'));
EventLoop::defer($fail('e'));
show('run', $cause(EventLoop::run(...)));
--EXPECT--
run: [UncaughtThrowable, Failure(a)]
kept for the next run
callback that returns: [UncaughtThrowable, InvalidCallbackError]
suspension: [UncaughtThrowable, Failure(b)]
-- tasks that wait on the driver go on
run: [UncaughtThrowable, Failure(c)]
task: "done"
task: "done"
log: complete
-- handler
handled after a wait: Failure(d)
run: [UncaughtThrowable, Failure(from the handler)]
