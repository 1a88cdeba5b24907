--TEST--
Timers never fire early, also after a long computation
--FILE--
<?php
use Scheduler\Deferred;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$lasts = function (float $seconds, callable $wait) use ($scheduler) {
    [$start, $now] = [hrtime(true), $scheduler->now()];
    outcome(fn () => $wait($seconds));
    // The margin is for rounding only.
    return min((hrtime(true) - $start) / 1e9, $scheduler->now() - $now) >= $seconds - 1e-7;
};

$sleepers = array_map(fn ($step) => fn () => $lasts($step * 0.00005, $scheduler->sleep(...)), range(1, 200));
show('sleeps that lasted', count(array_filter($scheduler->all($sleepers))));

[$quiet, $peer] = socketPair();
show('top-level sleep', $lasts(0.0003, $scheduler->sleep(...)));
show('waitReadable', $lasts(0.0025, fn ($seconds) => $scheduler->waitReadable($quiet, $seconds)));
show('await', $lasts(0.0025, (new Deferred())->await(...)));
show('timeout', $lasts(0.0025, fn ($seconds) => $scheduler->timeout($seconds, fn () => $scheduler->sleep(INF))));

show('after computing', $scheduler->spawn(function () use ($scheduler, $lasts) {
    $scheduler->sleep(0.001);
    for ($end = hrtime(true) + 300_000_000; hrtime(true) < $end;);
    return $lasts(0.1, $scheduler->sleep(...));
})->await());
?>
--EXPECT--
sleeps that lasted: 200
top-level sleep: true
waitReadable: true
await: true
timeout: true
after computing: true
