--TEST--
PHP's own sleep functions follow the virtual clock
--FILE--
<?php
require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $start = $scheduler->now();
    show('woke at', $scheduler->all([
        fn () => [sleep(3600), since($start)],
        fn () => [usleep(1_800_500_000), since($start)],
        fn () => [time_nanosleep(7200, 250_000_000), since($start)],
        fn () => [outcome(fn () => $scheduler->timeout(60, fn () => sleep(3600))), since($start)],
    ]));
});
?>
--EXPECT--
woke at: [[0, 3600], [null, 1800.5], [true, 7200.25], ["throws TimeoutException", 60]]
