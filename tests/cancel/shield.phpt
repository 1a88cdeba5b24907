--TEST--
shield() defers cancellation until it returns
--FILE--
<?php
use Scheduler\Task;

require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = reportingScheduler();
    $cancelAfterOneSecond = function (string $title, callable $body) use ($scheduler) {
        section($title);
        $start = $scheduler->now();
        $task = $scheduler->spawn($body);
        $scheduler->sleep(1);
        $task->cancel();
        $scheduler->run();
        show($task->state()->name . ' at', since($start));
    };

    $cancelAfterOneSecond('for longer than the grace period', function () use ($scheduler) {
        show('returned', $scheduler->shield(after(10, 'committed')));
        attempt('next wait', fn () => $scheduler->sleep(10));
        attempt('clean-up', fn () => $scheduler->sleep(0.5));
    });
    $cancelAfterOneSecond('nested, with children', function () use ($scheduler) {
        $scheduler->shield(function () use ($scheduler) {
            $scheduler->shield(after(2, null));
            show('children', $scheduler->all([after(1, 'a'), after(2, 'b')]));
        });
        $scheduler->yield();
    });
    $cancelAfterOneSecond('ended by an exception', function () use ($scheduler) {
        attempt('shield', fn () => $scheduler->shield(after(2, new Failure('boom'))));
        $scheduler->yield();
    });
    $cancelAfterOneSecond('in clean-up, after the grace period', function () use ($scheduler) {
        outcome(fn () => $scheduler->sleep(INF));
        outcome(fn () => $scheduler->sleep(INF));
        show('returned', $scheduler->shield(after(10, 'rolled back')));
        $scheduler->yield();
    });
    $cancelAfterOneSecond('a deadline inside still counts', function () use ($scheduler) {
        attempt('shield', fn () => $scheduler->shield(fn () => $scheduler->timeout(3, after(INF, null))));
        $scheduler->yield();
    });

    section('a deadline outside waits');
    $start = $scheduler->now();
    attempt('then a wait', fn () => $scheduler->timeout(1, fn () => [$scheduler->shield(after(5, null)), $scheduler->yield()]));
    show('at', since($start));
    attempt('then no wait', fn () => $scheduler->timeout(1, fn () => $scheduler->shield(after(5, 'kept'))));
    attempt('the task goes on', $scheduler->yield(...));
    $self = Task::current();
    show('runs in the calling task', $scheduler->shield(Task::current(...)) === $self);
});
show('outside a task', (new Scheduler())->shield(Task::current(...)));
?>
--EXPECT--
-- for longer than the grace period
returned: "committed"
next wait: throws CancelledError
clean-up: null
Succeeded at: 10.5
-- nested, with children
children: ["a", "b"]
Cancelled at: 4
-- ended by an exception
shield: throws Failure(boom)
Cancelled at: 2
-- in clean-up, after the grace period
returned: "rolled back"
Cancelled at: 12
-- a deadline inside still counts
shield: throws TimeoutException
Cancelled at: 3
-- a deadline outside waits
then a wait: throws TimeoutException
at: 5
then no wait: "kept"
the task goes on: null
runs in the calling task: true
outside a task: Task
