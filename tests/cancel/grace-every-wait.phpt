--TEST--
No kind of wait can hold on after the grace period
--FILE--
<?php
use Scheduler\{CancelledError, Task};

require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler(grace: 0.001);
$spin = function () use ($scheduler) {
    while (true) {
        $scheduler->yield();
    }
};
$waits = [...endlessWaits($scheduler), 'yield' => $spin];
$ended = array_filter($waits, fn ($wait) => $scheduler->spawn(function () use ($wait) {
    Task::current()->cancel();
    // The first is the cancellation, the second waits out the grace period, and the others come after it.
    return array_filter([$wait, $wait, $wait, $wait], fn ($wait) => !thrownBy($wait) instanceof CancelledError) === [];
})->await());
show('kinds', count($waits));
show('ended some other way', array_keys(array_diff_key($waits, $ended)));
$scheduler->run();
?>
--EXPECT--
kinds: 21
ended some other way: []
