--TEST--
run() cancels and awaits what is left, at its timeout or when its caller is cancelled
--FILE--
<?php
require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $outer = Scheduler::current();
    $bystander = $outer->spawn(after(100, 'finished'));
    $scheduler = reportingScheduler();
    $start = $scheduler->now();
    $tasks = array_map($scheduler->spawn(...), [after(1, null), parksUntilCancelled('slow task')]);
    attempt('run', fn () => $scheduler->run(2));
    show('at', since($start));
    show('states', array_map(fn ($task) => $task->state(), $tasks));

    section('again, in time');
    $scheduler->spawn(after(1, null));
    attempt('run', fn () => $scheduler->run(2));

    section('a task spawned by clean-up cannot hold it');
    $scheduler->spawn(function () use ($scheduler) {
        outcome(fn () => $scheduler->sleep(INF));
        $scheduler->spawn(after(INF, null));
    });
    attempt('run', fn () => $scheduler->run(2));
    show('left', $scheduler->tasks());

    section('caller cancelled');
    $scheduler->spawn(parksUntilCancelled('inner task'));
    $caller = $outer->spawn($scheduler->run(...));
    $outer->sleep(1);
    $caller->cancel();
    attempt('caller', $caller->await(...));
    show('task of another scheduler', $bystander->await());
});

section('at top level');
$scheduler = reportingScheduler();
$scheduler->spawn(parksUntilCancelled('slow task'));
$scheduler->yield();
attempt('run', fn () => $scheduler->run(0.001));
?>
--EXPECT--
slow task cleaned up
run: throws TimeoutException
at: 2
states: [Succeeded, Cancelled]
-- again, in time
run: null
-- a task spawned by clean-up cannot hold it
run: throws TimeoutException
left: []
-- caller cancelled
inner task cleaned up
caller: throws CancelledError
task of another scheduler: "finished"
-- at top level
slow task cleaned up
run: throws TimeoutException
