--TEST--
A failure, or leaving the foreach, cancels and awaits the rest of a map()
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$map = fn (callable ...$jobs) => $scheduler->map($jobs, fn ($job) => $job(), 2);
$jobs = [parksUntilCancelled('sibling'), fn () => 'first'];
$endings = [
    'break' => function () use ($map, $jobs) { foreach ($map(...$jobs) as $result) { break; } },
    'return' => function () use ($map, $jobs) { foreach ($map(...$jobs) as $result) { return $result; } },
    'throw' => function () use ($map, $jobs) { foreach ($map(...$jobs) as $result) { throw new Failure('body'); } },
    'break, still held' => function () use ($map, $jobs, &$held) { foreach ($held = $map(...$jobs) as $result) { break; } },
    'failure' => fn () => iterator_to_array($map($jobs[0], fn () => throw new Failure('item'), fn () => print "started\n")),
    'failure in clean-up' => function () use ($map) { foreach ($map(failsInCleanUp('sibling'), fn () => 1) as $result) { break; } },
];
$program = function () use ($endings, $scheduler) {
    foreach ($endings as $name => $ending) {
        $outcome = outcome($ending);
        $left = count(array_filter($scheduler->tasks(), fn ($task) => $task !== Scheduler\Task::current()));
        $scheduler->yield();
        echo "$name: $outcome, $left left\n";
    }
};
$program();
section('in a task');
$scheduler->spawn($program)->await();

section('a failure during the body that leaves');
foreach ($map(fn () => 1, fn () => [$scheduler->yield(), $scheduler->yield(), throw new Failure('unseen')]) as $result) {
    letTasksPark($scheduler);
    break;
}
$scheduler->yield();
?>
--EXPECT--
sibling cleaned up
break: null, 0 left
sibling cleaned up
return: "first", 0 left
sibling cleaned up
throw: throws Failure(body), 0 left
sibling cleaned up
break, still held: null, 0 left
sibling cleaned up
failure: throws Failure(item), 0 left
reported: Failure(sibling)
failure in clean-up: null, 0 left
-- in a task
sibling cleaned up
break: null, 0 left
sibling cleaned up
return: "first", 0 left
sibling cleaned up
throw: throws Failure(body), 0 left
sibling cleaned up
break, still held: null, 0 left
sibling cleaned up
failure: throws Failure(item), 0 left
reported: Failure(sibling)
failure in clean-up: null, 0 left
-- a failure during the body that leaves
reported: Failure(unseen)
