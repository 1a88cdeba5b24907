--TEST--
timeout() cancels its callable at the deadline, and the task goes on uncancelled
--FILE--
<?php
use Scheduler\Task;

require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$program = function () use ($scheduler) {
    $caller = Task::current();
    $runner = $scheduler->timeout(3600, Task::current(...));
    show('runs in', [$runner, $runner === $caller]);
    attempt('in time', fn () => $scheduler->timeout(3600, after(0.001, 'result')));
    attempt('fails', fn () => $scheduler->timeout(3600, after(0.001, new Failure('boom'))));
    attempt('late', fn () => $scheduler->timeout(0.001, fn () => $scheduler->sleep(INF)));
    attempt('zero', fn () => $scheduler->timeout(0, fn () => $scheduler->sleep(INF)));
    attempt('swallowed', fn () => $scheduler->timeout(0.001, fn () => outcome(fn () => $scheduler->sleep(INF))));
    attempt('clean-up fails', fn () => $scheduler->timeout(0.001, function () use ($scheduler) {
        outcome(fn () => $scheduler->sleep(INF));
        throw new Failure('in clean-up');
    }));
    attempt('late without waiting', fn () => $scheduler->timeout(0.001, function () {
        for ($end = hrtime(true) + 3_000_000; hrtime(true) < $end;);
        return 'computed';
    }));
    attempt('goes on', fn () => $scheduler->sleep(0.003));
};
section('in a task');
$scheduler->spawn($program)->await();
section('at top level');
$program();
show('timers left', $scheduler->stats()['timers']);
?>
--EXPECT--
-- in a task
runs in: [Task, true]
in time: "result"
fails: throws Failure(boom)
late: throws TimeoutException
zero: throws TimeoutException
swallowed: throws TimeoutException
clean-up fails: throws Failure(in clean-up)
late without waiting: "computed"
goes on: null
-- at top level
runs in: [Task, false]
in time: "result"
fails: throws Failure(boom)
late: throws TimeoutException
zero: throws TimeoutException
swallowed: throws TimeoutException
clean-up fails: throws Failure(in clean-up)
late without waiting: "computed"
goes on: null
timers left: 0
