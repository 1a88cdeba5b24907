--TEST--
simulate() runs a day of sleeps and deadlines on a virtual clock
--FILE--
<?php
use Scheduler\{Deferred, Task, TimeoutException};

require __DIR__ . '/../support/core.php';

show('runs in', Scheduler::simulate(Task::current(...)));
show('a day of retries', Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $start = $scheduler->now();
    for ($attempts = 0; since($start) < 86_400; $attempts++) {
        try {
            $scheduler->timeout(30, (new Deferred())->await(...));
        } catch (TimeoutException) {
            $scheduler->sleep(270);
        }
    }
    return [$attempts, since($start)];
}));

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $start = $scheduler->now();
    $timer = $scheduler->spawn(after(1e-6, null));
    for ($end = hrtime(true) + 2_000_000; hrtime(true) < $end;);
    letTasksPark($scheduler);
    show('stands still while a task is ready', [$scheduler->now() === $start, $timer->state()]);

    while (!$timer->isDone()) {
        $scheduler->yield();
    }
    show('but a task that polls cannot stop it for ever', $timer->state());

    $start = $scheduler->now();
    (new Scheduler())->spawn(after(3600, null))->await();
    show('other schedulers follow it', since($start));
});

section('afterwards');
attempt('a failure is rethrown', fn () => Scheduler::simulate(after(3600, new Failure('boom'))));
$scheduler = new Scheduler();
[$realStart, $start] = [hrtime(true), $scheduler->now()];
$scheduler->sleep(0.005);
show('the clock is real again', [hrtime(true) - $realStart >= 5_000_000, since($start) < 3600]);
?>
--EXPECT--
runs in: Task
a day of retries: [288, 86400]
stands still while a task is ready: [true, Waiting]
but a task that polls cannot stop it for ever: Succeeded
other schedulers follow it: 3600
-- afterwards
a failure is rethrown: throws Failure(boom)
the clock is real again: [true, true]
