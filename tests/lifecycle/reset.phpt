--TEST--
reset() stops unfinished tasks as the end of a request does, and the scheduler goes on working
--FILE--
<?php
require __DIR__ . '/../support/core.php';

attempt('before any task', Scheduler::reset(...));
$scheduler = new Scheduler();
attempt('in a task', fn () => $scheduler->all([Scheduler::reset(...)]));
attempt('in a stand-in', fn () => $scheduler->timeout(1, Scheduler::reset(...)));
ob_start(fn () => 'in an output handler: ' . outcome(Scheduler::reset(...)) . "\n");
ob_end_flush();

section('every kind of wait');
$cleaned = 0;
$guarded = function (Closure $wait) use (&$cleaned) {
    return function () use ($wait, &$cleaned) {
        ob_start();
        echo 'never sent';
        try { $wait(); } catch (Throwable) { $cleaned = -1000; } finally { $cleaned++; }
    };
};
$waits = endlessWaits($scheduler);
$tasks = array_map(fn ($wait) => $scheduler->spawn($guarded($wait)), $waits);
(new Scheduler(background: true))->spawn($guarded(fn () => sleep(3600)));
letTasksPark($scheduler);
$tasks[] = $scheduler->spawn(fn () => print "never starts\n");
showMentions('log', logOf(Scheduler::reset(...)), 'unfinished tasks at the end of the request');
show('finally blocks ran', $cleaned === count($waits) + 1);
show('states', array_values(array_unique(array_map(fn ($task) => $task->state()->name, $tasks))));
show('left', array_intersect_key($scheduler->stats(), ['tasks' => 0, 'ready' => 0, 'timers' => 0]));
show('afterwards', $scheduler->all([after(0.001, 'a'), after(0.001, 'b')]));

section('permits come back');
$lock = new Scheduler\Semaphore();
$scheduler->spawn(fn () => $lock->with(fn () => sleep(3600)));
$scheduler->spawn(fn () => $lock->with(fn () => print "never gets it\n"));
letTasksPark($scheduler);
logOf(Scheduler::reset(...));
show('taken again', $scheduler->timeout(5, fn () => $lock->with(fn () => true)));

section('failures are reported once, to a handler that outlasts the reset');
Scheduler::onError(fn ($error, $task) => show($task->name(), $error));
foreach (['first', 'second'] as $name) {
    $held[] = $scheduler->spawn(fn () => throw new Failure('unseen'), name: $name);
    $scheduler->run();
    echo "reset\n";
    Scheduler::reset();
}
(new Scheduler(onError: fn () => print "a scheduler's own comes first\n"))->spawn(fn () => throw new Failure());
$scheduler->yield();

ini_set('log_errors', '0');
ini_set('error_log', '/dev/null');
$repeat = function (int $times) use ($scheduler) {
    for ($request = 0; $request < $times; $request++) {
        $scheduler->spawn(fn () => sleep(3600));
        $scheduler->yield();
        Scheduler::reset();
    }
    return memory_get_usage();
};
show('memory stays flat', $repeat(10) >= $repeat(300) - 1000);
?>
--EXPECT--
before any task: null
in a task: throws Error
in a stand-in: throws Error
in an output handler: throws Error
-- every kind of wait
log: complete
finally blocks ran: true
states: ["Cancelled"]
left: {tasks: 0, ready: 0, timers: 0}
afterwards: ["a", "b"]
-- permits come back
taken again: true
-- failures are reported once, to a handler that outlasts the reset
reset
first: Failure(unseen)
reset
second: Failure(unseen)
a scheduler's own comes first
memory stays flat: true
