--TEST--
DeadlockError names each stuck task, its spawn site and its wait
--FILE--
<?php
use Scheduler\Deferred;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$sites = [site(1), site(2)];
$ping = $scheduler->spawn(function () use (&$pong) { $pong->await(); }, name: 'ping');
$pong = $scheduler->spawn(fn () => $ping->await(), name: 'pong');
$timer = $scheduler->spawn(after(0.005, null), name: 'finishes');
$error = thrownBy($scheduler->run(...));
show('run', $error);
showMentions('message', $error->getMessage(), 'ping', 'pong', ...$sites);
show('only after the last timer', $timer->state());
show('names a finished task', str_contains($error->getMessage(), 'finishes'));
$ping->cancel();
$pong->cancel();
$scheduler->run();

section('at top level');
attempt('sleep(INF)', fn () => $scheduler->sleep(INF));
attempt('Deferred', (new Deferred())->await(...));
attempt('in a Fiber', (new Fiber((new Deferred())->await(...)))->start(...));

section('waits that have ended do not hide it');
[$near, $far] = socketPair();
$scheduler->waitReadable($near, 0.001);
$scheduler->timeout(3600, $scheduler->yield(...));
attempt('Deferred', (new Deferred())->await(...));

section('the loop still works');
$gate = new Deferred();
$task = $scheduler->spawn($gate->await(...));
attempt('stuck', $task->await(...));
$gate->resolve('freed');
attempt('then', $task->await(...));
?>
--EXPECT--
run: DeadlockError
message: complete
only after the last timer: Succeeded
names a finished task: false
-- at top level
sleep(INF): throws DeadlockError
Deferred: throws DeadlockError
in a Fiber: throws DeadlockError
-- waits that have ended do not hide it
Deferred: throws DeadlockError
-- the loop still works
stuck: throws DeadlockError
then: "freed"
