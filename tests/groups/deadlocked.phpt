--TEST--
A group that deadlocks at top level leaves no orphan
--FILE--
<?php
use Scheduler\Scope;

require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$child = parksUntilCancelled('child');
attempt('all', fn () => $scheduler->all([$child]));
attempt('settle', fn () => $scheduler->settle([$child]));
attempt('any', fn () => $scheduler->any([$child]));
attempt('map', fn () => iterator_to_array($scheduler->map([1], $child, 1)));
attempt('scope', fn () => $scheduler->scope(fn (Scope $scope) => $scope->spawn($child)));
attempt('simulate', fn () => Scheduler::simulate($child));
show('tasks', $scheduler->stats()['tasks']);
?>
--EXPECT--
child cleaned up
all: throws DeadlockError
child cleaned up
settle: throws DeadlockError
child cleaned up
any: throws DeadlockError
child cleaned up
map: throws DeadlockError
child cleaned up
scope: throws DeadlockError
child cleaned up
simulate: throws DeadlockError
tasks: 0
