--TEST--
A retry loop that catches Exception ends, and its finally runs
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$retry = function () use ($scheduler) {
    try {
        while (true) {
            try {
                $scheduler->timeout(0.001, fn () => $scheduler->sleep(INF));
            } catch (Exception) {
                continue;
            }
        }
    } finally {
        echo "finally\n";
    }
};
$task = $scheduler->spawn($retry);
$scheduler->sleep(0.005);
$task->cancel();
attempt('cancelled', $task->await(...));
attempt('under a deadline', fn () => $scheduler->timeout(0.005, $retry));
?>
--EXPECT--
finally
cancelled: throws CancelledError
finally
under a deadline: throws TimeoutException
