--TEST--
settle() returns finished tasks and throws for no child
--FILE--
<?php
use Scheduler\Task;

require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = reportingScheduler();
    $settle = function (string $title, iterable $tasks, ?float $timeout = null, ?int $limit = null) use ($scheduler) {
        section($title);
        $start = $scheduler->now();
        foreach ($scheduler->settle($tasks, $timeout, $limit) as $key => $task) {
            echo "$key: {$task->state()->name}, error ", describe($task->error()), ', await ', outcome($task->await(...)), "\n";
        }
        show('at', since($start));
    };
    $settle('every ending', [
        'slow' => after(3, 'result'),
        'failing' => after(1, new Failure('boom')),
        'cancelled' => fn () => [Task::current()->cancel(), $scheduler->yield()],
    ]);
    $settle('empty', []);
    $settle('timeout', ['quick' => after(1, 'result'), 'slow' => parksUntilCancelled('slow task')], 2);
    $settle('timeout before some start', [after(INF, null), fn () => print "started\n"], 2, 1);
    $settle('timeout and a failure in clean-up', [failsInCleanUp('boom')], 2);

    section('failures count as observed');
    $scheduler->settle([fn () => throw new Failure('ignored')]);
    $scheduler->yield();
});
?>
--EXPECT--
-- every ending
slow: Succeeded, error null, await "result"
failing: Failed, error Failure(boom), await throws Failure(boom)
cancelled: Cancelled, error CancelledError, await throws CancelledError
at: 3
-- empty
at: 0
-- timeout
slow task cleaned up
quick: Succeeded, error null, await "result"
slow: Cancelled, error TimeoutException, await throws TimeoutException
at: 2
-- timeout before some start
0: Cancelled, error TimeoutException, await throws TimeoutException
1: Cancelled, error TimeoutException, await throws TimeoutException
at: 2
-- timeout and a failure in clean-up
0: Failed, error Failure(boom), await throws Failure(boom)
at: 2
-- failures count as observed
