--TEST--
all() rethrows the first failure once the rest have ended, and reports further ones
--FILE--
<?php
require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = reportingScheduler();
    $all = function (string $title, array $tasks, ?float $timeout = null) use ($scheduler) {
        section($title);
        $start = $scheduler->now();
        $outcome = outcome(fn () => $scheduler->all($tasks, $timeout));
        $scheduler->yield();
        show("$outcome at", since($start));
    };
    $all('one failure', [parksUntilCancelled('sibling'), after(2, new Failure('late')), after(1, new Failure('first'))]);
    $all('siblings that have not started', [fn () => throw new Failure('first'), fn () => print "started\n"]);
    $all('failures in clean-up', [failsInCleanUp('second'), after(1, new Failure('first')), failsInCleanUp('third')]);
    $all('timeout', [after(1, 'done'), parksUntilCancelled('slow task')], 2);
    $all('timeout and a failure in clean-up', [failsInCleanUp('after the timeout')], 2);
    $stubborn = fn () => [outcome(after(INF, null)), outcome(after(INF, null))];
    $all('a stubborn task gets the grace period', [$stubborn], 2);
    $all("the timeout passes during a failure's clean-up", [$stubborn, after(1.5, new Failure('first'))], 2);

    $error = new Failure('boom');
    show('same exception', thrownBy(fn () => $scheduler->all([after(1, $error)])) === $error);
    attempt('the caller goes on', fn () => $scheduler->sleep(100));
});
?>
--EXPECT--
-- one failure
sibling cleaned up
throws Failure(first) at: 1
-- siblings that have not started
throws Failure(first) at: 0
-- failures in clean-up
reported: Failure(second)
reported: Failure(third)
throws Failure(first) at: 1
-- timeout
slow task cleaned up
throws TimeoutException at: 2
-- timeout and a failure in clean-up
reported: Failure(after the timeout)
throws TimeoutException at: 2
-- a stubborn task gets the grace period
throws TimeoutException at: 3
-- the timeout passes during a failure's clean-up
throws Failure(first) at: 2.5
same exception: true
the caller goes on: null
