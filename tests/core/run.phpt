--TEST--
run() waits for its own tasks only, and can be called again
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
attempt('empty', $scheduler->run(...));

$other = new Scheduler();
$bystander = $other->spawn(fn () => $other->sleep(INF));
foreach ([1, 2] as $round) {
    $scheduler->spawn(function () use ($scheduler, $round) {
        $scheduler->sleep(0.001);
        $scheduler->spawn(fn () => show('spawned late in round', $round));
    });
    $scheduler->run();
    show('task of another scheduler', $bystander->state());
}
$bystander->cancel();
$other->run();

$scheduler->spawn(fn () => attempt('from its own task', $scheduler->run(...)));
$scheduler->spawn(fn () => print "others go on\n");
$scheduler->run();

section('two callers');
$scheduler->spawn(after(0.001, null));
$second = $other->spawn($scheduler->run(...));
$scheduler->run();
attempt('second caller', $second->await(...));
?>
--EXPECT--
empty: null
spawned late in round: 1
task of another scheduler: Waiting
spawned late in round: 2
task of another scheduler: Waiting
from its own task: throws Error
others go on
-- two callers
second caller: null
