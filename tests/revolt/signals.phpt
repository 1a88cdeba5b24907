--TEST--
Revolt driver: a signal reaches each of its callbacks, also when it comes during one
--EXTENSIONS--
pcntl
posix
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

$scheduler = new Scheduler();
$raise = function () {
    posix_kill(getmypid(), SIGUSR1);
};

EventLoop::onSignal(SIGUSR1, function (string $id, int $signal) {
    show('once', $signal === SIGUSR1);
    EventLoop::cancel($id);
});
EventLoop::onSignal(SIGUSR1, function (string $id) use ($scheduler, $raise) {
    static $calls = 0;
    show('begins', ++$calls);
    if ($calls === 3) {
        EventLoop::cancel($id);
        return;
    }
    $raise();
    $scheduler->sleep(0.01);
    show('ends', $calls);
});
EventLoop::defer($raise);
EventLoop::run();

$storm = EventLoop::onSignal(SIGUSR1, function () use (&$heard) {
    $heard = true;
});
letTasksPark($scheduler);
$code = 'for ($count = 0; $count < 20000; $count++) posix_kill(' . getmypid() . ', SIGUSR1);';
[$sender, $output] = startPhp(['-r', $code]);
$scheduler->waitReadable($output);
proc_close($sender);
revoltDelay(0.001);
show('survives a storm, and hears it', $heard);
EventLoop::cancel($storm);

$hear = function (string $id) use (&$count) {
    $count++;
    EventLoop::cancel($id);
};
$ids = array_map(fn() => EventLoop::onSignal(SIGUSR1, $hear), range(1, 100));
revoltDelay(0.001);
show('callbacks of one signal share their tasks', $scheduler->stats()['tasks'] < 10);
EventLoop::cancel($ids[0]);
$raise();
EventLoop::run();
show('the rest hear it after the first is cancelled', $count);

EventLoop::onSignal(SIGKILL, says('never'));
attempt('a signal that cannot be caught', EventLoop::run(...));
--EXPECT--
once: true
begins: 1
ends: 1
begins: 2
ends: 2
begins: 3
survives a storm, and hears it: true
callbacks of one signal share their tasks: true
the rest hear it after the first is cancelled: 99
a signal that cannot be caught: throws UncaughtThrowable
