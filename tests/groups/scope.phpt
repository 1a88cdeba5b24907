--TEST--
scope() returns its result once every child is done
--FILE--
<?php
use Scheduler\{Scope, Task};

require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = reportingScheduler();
    $start = $scheduler->now();
    $caller = Task::current();
    show('result', $scheduler->scope(function (Scope $scope) use ($scheduler, $caller, &$ended) {
        $ended = $scope;
        show('runs in the calling task', Task::current() === $caller);
        $scope->spawn(function () use ($scheduler, $scope) {
            $scheduler->sleep(2);
            $scope->spawn(fn () => show('spawned by a child', after(2, 'done')()));
        });
        $child = $scope->spawn(after(1, 'awaited'), 'named');
        return [$child->name(), $child->await()];
    }));
    show('at', since($start));
    attempt('spawn after the end', fn () => $ended->spawn(fn () => print "started\n"));
    attempt('cancel after the end', $ended->cancel(...));

    section('Scope::cancel()');
    show('result', $scheduler->scope(function (Scope $scope) use ($scheduler) {
        $scope->spawn(parksUntilCancelled('child'));
        $scheduler->sleep(1);
        $scope->cancel();
        return after(5, 'the body goes on')();
    }));

    section('Scope::cancel() from a child, with one spawned afterwards');
    show('result', $scheduler->scope(function (Scope $scope) {
        $scope->spawn(parksUntilCancelled('sibling'));
        $scope->spawn(fn () => [$scope->cancel(), $scope->spawn(after(INF, null))]);
        return 'ended';
    }));

    section('one child cancelled');
    show('sibling', $scheduler->scope(function (Scope $scope) {
        $scope->spawn(after(INF, null))->cancel();
        return $scope->spawn(after(1, null));
    })->state());
});
show('outside a task', (new Scheduler())->scope(fn () => Task::current()));
?>
--EXPECT--
runs in the calling task: true
spawned by a child: "done"
result: ["named", "awaited"]
at: 4
spawn after the end: throws Error
cancel after the end: null
-- Scope::cancel()
child cleaned up
result: "the body goes on"
-- Scope::cancel() from a child, with one spawned afterwards
sibling cleaned up
result: "ended"
-- one child cancelled
sibling: Succeeded
outside a task: Task
