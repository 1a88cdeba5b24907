--TEST--
Clean-up may wait for the grace period in all, and after that every wait throws
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function cleanUpUnder(Scheduler $scheduler, float ...$steps): void
{
    $task = $scheduler->spawn(function () use ($scheduler, $steps) {
        outcome(fn () => $scheduler->sleep(INF));
        $start = $scheduler->now();
        foreach ($steps as $seconds) {
            $outcome = outcome(fn () => $scheduler->sleep($seconds));
            show("sleep($seconds) $outcome at", since($start));
        }
    });
    $scheduler->sleep(100);
    $task->cancel();
    $task->await();
}

Scheduler::simulate(function () {
    section('default');
    cleanUpUnder(new Scheduler(), 0.4, 0.4, 0.4, 0.001, 0);
    section('30 seconds');
    cleanUpUnder(new Scheduler(grace: 30), 20, INF);
    section('none');
    cleanUpUnder(new Scheduler(grace: 0), 0.001);
    section('unlimited');
    cleanUpUnder(new Scheduler(grace: INF), 86_400);

    section('under timeout()');
    $scheduler = new Scheduler(grace: 2);
    $scheduler->spawn(function () use ($scheduler) {
        $start = $scheduler->now();
        attempt('timeout', fn () => $scheduler->timeout(5, function () use ($scheduler) {
            while (outcome(fn () => $scheduler->sleep(0.3)) === 'null');
            $scheduler->sleep(INF);
        }));
        show('at', since($start));
        attempt('the task goes on', fn () => $scheduler->sleep(100));
    })->await();
});
?>
--EXPECT--
-- default
sleep(0.4) null at: 0.4
sleep(0.4) null at: 0.8
sleep(0.4) throws CancelledError at: 1
sleep(0.001) throws CancelledError at: 1
sleep(0) throws CancelledError at: 1
-- 30 seconds
sleep(20) null at: 20
sleep(INF) throws CancelledError at: 30
-- none
sleep(0.001) throws CancelledError at: 0
-- unlimited
sleep(86400) null at: 86400
-- under timeout()
timeout: throws TimeoutException
at: 7
the task goes on: null
