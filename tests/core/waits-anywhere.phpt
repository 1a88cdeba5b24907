--TEST--
The same waits work at top level, in a task and in a user's Fiber
--FILE--
<?php
use Scheduler\{Channel, Deferred};

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$program = function () use ($scheduler) {
    [$near, $far] = socketPair();
    $channel = new Channel();
    $deferred = new Deferred();
    $steps = [];
    $scheduler->spawn(function () use (&$steps) { $steps[] = 'yield'; });
    $scheduler->yield();
    $scheduler->spawn(function () use (&$steps) { $steps[] = 'sleep'; });
    $scheduler->sleep(0.001);
    $scheduler->spawn(fn () => fwrite($far, 'stream'));
    $scheduler->waitReadable($near);
    $steps[] = fread($near, 10);
    $scheduler->spawn(fn () => $channel->send('channel'));
    $steps[] = $channel->receive();
    $scheduler->spawn(fn () => $deferred->resolve('deferred'));
    $steps[] = $deferred->await();
    $steps[] = $scheduler->spawn(after(0.001, 'await'))->await();
    $steps[] = $scheduler->all([after(0.001, 'all')])[0];
    return implode(' ', $steps);
};
$inFiber = function () use ($program) {
    $fiber = new Fiber($program);
    $fiber->start();
    return $fiber->getReturn();
};
attempt('top level', $program);
attempt('task', $scheduler->spawn($program)->await(...));
attempt('Fiber', $inFiber);
attempt('Fiber in a task', $scheduler->spawn($inFiber)->await(...));
$scheduler->run();
?>
--EXPECT--
top level: "yield sleep stream channel deferred await all"
task: "yield sleep stream channel deferred await all"
Fiber: "yield sleep stream channel deferred await all"
Fiber in a task: "yield sleep stream channel deferred await all"
