--TEST--
Cancellation reaches neither a task that is merely awaited or spawned, nor the one that awaits
--FILE--
<?php
use Scheduler\CancelledError;

require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$parent = $scheduler->spawn(function () use ($scheduler, &$child) {
    $child = $scheduler->spawn(fn () => $scheduler->sleep(INF));
    $child->await();
});
letTasksPark($scheduler);
$parent->cancel();
attempt('parent', $parent->await(...));
show('child', $child->state());

section("another task's CancelledError is a failure");
$awaiter = $scheduler->spawn($child->await(...));
$child->cancel();
$scheduler->run();
show('awaiter', $awaiter->state());
$awaiter = null;
$scheduler->yield();

section('so is one that nobody asked for');
$scheduler->spawn(fn () => throw new CancelledError());
$scheduler->run();
?>
--EXPECT--
parent: throws CancelledError
child: Waiting
-- another task's CancelledError is a failure
awaiter: Failed
reported: CancelledError
-- so is one that nobody asked for
reported: CancelledError
