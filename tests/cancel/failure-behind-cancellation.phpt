--TEST--
A failure is not lost when its finally block is cancelled
--FILE--
<?php
use Scheduler\Scope;

require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$failsThenWaits = function () use ($scheduler) {
    try {
        throw new Failure('first');
    } finally {
        $scheduler->sleep(INF);
    }
};

$task = $scheduler->spawn($failsThenWaits);
$scheduler->yield();
$task->cancel();
attempt('task', $task->await(...));
attempt('child', fn () => $scheduler->any([$failsThenWaits, after(0.001, 'winner')]));
attempt('body of a scope', fn () => $scheduler->scope(
    fn (Scope $scope) => [$scope->spawn(after(0.001, new Failure('child'))), $failsThenWaits()],
));
show('timeout', thrownBy(fn () => $scheduler->timeout(0.001, $failsThenWaits))->getPrevious()->getPrevious());
?>
--EXPECT--
task: throws Failure(first)
reported: Failure(first)
child: "winner"
reported: Failure(first)
body of a scope: throws Failure(child)
timeout: Failure(first)
