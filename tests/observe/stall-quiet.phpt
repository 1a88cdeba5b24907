--TEST--
fiber_scheduler.stall_ms logs nothing for waits, short turns or code outside tasks
--INI--
fiber_scheduler.stall_ms=400
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$forLongerThanTheLimit = function (callable $step) {
    for ($end = hrtime(true) + 600_000_000; hrtime(true) < $end;) {
        $step();
    }
};
// The first run of any code is slow under a memory checker.
logOf(fn () => $scheduler->all([after(0.001, null), $scheduler->yield(...)]));

show('a wait', logOf($scheduler->spawn(after(0.6, null))->await(...)));
show('short turns', logOf($scheduler->spawn(fn () => $forLongerThanTheLimit($scheduler->yield(...)))->await(...)));
show('outside tasks', logOf(fn () => $forLongerThanTheLimit(fn () => null)));
?>
--EXPECT--
a wait: ""
short turns: ""
outside tasks: ""
