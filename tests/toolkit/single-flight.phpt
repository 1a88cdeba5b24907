--TEST--
Tasks that ask for one key share one call, and survive the end of the task that made it
--FILE--
<?php
use Scheduler\Toolkit\SingleFlight;

require __DIR__ . '/../support/core.php';
require __DIR__ . '/toolkit.inc';

Scheduler::simulate(function () {
    [$scheduler, $flights] = [Scheduler::current(), new SingleFlight()];
    $ask = fn (string $key, mixed $result, float $timeout = 9) => fn () => outcome(
        fn () => $scheduler->timeout($timeout, fn () => $flights->run($key, after(1, $result))),
    );
    show('shared by key', $scheduler->all([$ask('a', 1), $ask('a', 2), $ask('b', 3)]));
    show('nothing is kept', $scheduler->all([$ask('a', 4)]));
    show('a failure', $scheduler->all([$ask('a', new Failure('down')), $ask('a', 2)]));
    show('the first is cancelled', $scheduler->all([$ask('a', 1, timeout: 0.5), $ask('a', 2), $ask('a', 3)]));
    show('a later one is cancelled', $scheduler->all([$ask('a', 1), $ask('a', 2, timeout: 0.5), $ask('a', 3)]));
    show('from inside its own call', $flights->run('a', fn () => $scheduler->all([$ask('a', 5)])));
}, strict: true);
?>
--EXPECT--
shared by key: ["1", "1", "3"]
nothing is kept: ["4"]
a failure: ["throws Failure(down)", "throws Failure(down)"]
the first is cancelled: ["throws TimeoutException", "2", "2"]
a later one is cancelled: ["1", "throws TimeoutException", "1"]
from inside its own call: ["5"]
