--TEST--
Revolt driver: deadlines cancel a suspension, and its late result reaches no later wait
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

$scheduler = new Scheduler();

$scheduler->spawn(function () use ($scheduler) {
    attempt('deadline', fn() => $scheduler->timeout(0.01, fn() => revoltDelay(3600)));
    show('callbacks left', EventLoop::getIdentifiers());

    $old = EventLoop::getSuspension();
    attempt('deadline', fn() => $scheduler->timeout(0.01, $old->suspend(...)));
    $new = EventLoop::getSuspension();
    EventLoop::defer(fn() => $old->resume(new OnDestruct(says('late result freed'))));
    EventLoop::defer(fn() => $old->throw(new Failure('late')));
    EventLoop::defer(fn() => $new->resume('own result'));
    show('next wait', $new->suspend());
    attempt('old suspension', $old->suspend(...));
})->await();

section('inside a callback');
EventLoop::queue(fn() => attempt('deadline', fn() => $scheduler->timeout(0.01, fn() => revoltDelay(3600))));
EventLoop::run();

section('cancelled at each step of being resumed');
for ($turns = 0; $turns < 5; $turns++) {
    $task = $scheduler->spawn(function () use ($scheduler, &$suspension) {
        ($suspension = EventLoop::getSuspension())->suspend();
        $scheduler->sleep(INF);
    });
    letTasksPark($scheduler);
    $suspension->resume();
    for ($turn = 0; $turn < $turns; $turn++) {
        $scheduler->yield();
    }
    $task->cancel();
    echo outcome($task->await(...)), ', ', revoltDelay(0, 'driver goes on'), "\n";
}
--EXPECT--
deadline: throws TimeoutException
callbacks left: []
deadline: throws TimeoutException
late result freed
next wait: "own result"
old suspension: throws Error
-- inside a callback
deadline: throws TimeoutException
-- cancelled at each step of being resumed
throws CancelledError, driver goes on
throws CancelledError, driver goes on
throws CancelledError, driver goes on
throws CancelledError, driver goes on
throws CancelledError, driver goes on
