--TEST--
A negative or NAN time is a ValueError everywhere
--FILE--
<?php
use Scheduler\Deferred;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
[$near, $far] = socketPair();
$bystander = $scheduler->spawn(after(0.001, 'finished'));
$work = fn () => print "ran\n";
$calls = [
    'grace' => fn ($time) => new Scheduler(grace: $time),
    'sleep' => $scheduler->sleep(...),
    'run' => $scheduler->run(...),
    'waitReadable' => fn ($time) => $scheduler->waitReadable($near, $time),
    'waitWritable' => fn ($time) => $scheduler->waitWritable($near, $time),
    'Task::await' => $bystander->await(...),
    'Deferred::await' => (new Deferred())->await(...),
    'all' => fn ($time) => $scheduler->all([$work], $time),
    'settle' => fn ($time) => $scheduler->settle([$work], $time),
    'any' => fn ($time) => $scheduler->any([$work], $time),
    'timeout' => fn ($time) => $scheduler->timeout($time, $work),
];
foreach ($calls as $name => $call) {
    show($name, array_map(fn ($time) => thrownBy(fn () => $call($time)), [-0.001, -INF, NAN, 'soon']));
}
echo thrownBy(fn () => $scheduler->sleep(-1))->getMessage(), "\n";
attempt('negative zero', fn () => $scheduler->sleep(-0.0));
show('bystander', $bystander->await());
?>
--EXPECTF--
grace: [ValueError, ValueError, ValueError, TypeError]
sleep: [ValueError, ValueError, ValueError, TypeError]
run: [ValueError, ValueError, ValueError, TypeError]
waitReadable: [ValueError, ValueError, ValueError, TypeError]
waitWritable: [ValueError, ValueError, ValueError, TypeError]
Task::await: [ValueError, ValueError, ValueError, TypeError]
Deferred::await: [ValueError, ValueError, ValueError, TypeError]
all: [ValueError, ValueError, ValueError, TypeError]
settle: [ValueError, ValueError, ValueError, TypeError]
any: [ValueError, ValueError, ValueError, TypeError]
timeout: [ValueError, ValueError, ValueError, TypeError]
Scheduler::sleep(): Argument #1 ($seconds) must %s
negative zero: null
bystander: "finished"
