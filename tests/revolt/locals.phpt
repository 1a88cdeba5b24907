--TEST--
Revolt driver: callbacks see no locals of tasks, nor fiber locals of earlier callbacks
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;
use Revolt\EventLoop\FiberLocal;
use Scheduler\TaskLocal;

require __DIR__ . '/revolt.inc';
loadRevolt();

$scheduler = new Scheduler();
$taskLocal = new TaskLocal('default');
$fiberLocal = new FiberLocal(fn() => 'default');

$scheduler->spawn(function () use ($taskLocal, $fiberLocal) {
    $taskLocal->set('task');
    $fiberLocal->set('task');
    EventLoop::queue(function () use ($taskLocal, $fiberLocal) {
        show('first', [$taskLocal->get(), $fiberLocal->get()]);
        $fiberLocal->set('first');
    });
    EventLoop::queue(function () use ($fiberLocal) {
        show('second', $fiberLocal->get());
        $fiberLocal->set('second');
        revoltDelay(0);
        show('second, after a wait', $fiberLocal->get());
    });
    EventLoop::run();
    show('task', [$taskLocal->get(), $fiberLocal->get()]);
})->await();
--EXPECT--
first: ["default", "default"]
second: "default"
second, after a wait: "second"
task: ["task", "task"]
