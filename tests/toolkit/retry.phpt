--TEST--
Retry backs off with jitter, and stays inside its deadline
--FILE--
<?php
use Scheduler\Toolkit\Retry;

require __DIR__ . '/../support/core.php';
require __DIR__ . '/toolkit.inc';

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $times = [];
    $failing = function () use (&$times, $scheduler) { $times[] = $scheduler->now(); throw new Failure((string) count($times)); };
    $try = function (string $label, Closure $call) use (&$times, $scheduler) {
        [$times, $start] = [[], $scheduler->now()];
        attempt($label, $call);
        return since($start);
    };
    $randomizer = new Random\Randomizer(new Random\Engine\Mt19937(1));

    $try('used up', fn () => (new Retry(attempts: 6, delay: 1, maxDelay: 4, randomizer: $randomizer))->run($failing));
    $shares = array_map(fn ($at, $longest) => ($times[$at + 1] - $times[$at]) / $longest, range(0, 4), [1, 2, 4, 4, 4]);
    show('pauses are half to whole, and differ', [min($shares) >= 0.5, max($shares) <= 1.001, count(array_unique($shares))]);

    show('in time', $try('no pause past the deadline', fn () => (new Retry(attempts: 9, delay: 8, maxDelay: 99))->run($failing, timeout: 10)) <= 8);
    show('took', $try('the deadline cuts an attempt', fn () => (new Retry())->run(after(9, 1), timeout: 2)));
    $slowOnce = function () use (&$times) { return ($times[] = 1) && count($times) === 1 ? sleep(99) : 'second'; };
    show('took', $try('one attempt is cut', fn () => (new Retry(delay: 0))->run($slowOnce, timeout: 5, attemptTimeout: 1)));
    show('took', $try('an Error is not retried', fn () => (new Retry())->run(after(1, new TypeError()))));
    $try('when', fn () => (new Retry(when: fn ($error) => $error->getMessage() < 2))->run($failing));
    show('took', $try('nor is a cancellation', fn () => $scheduler->timeout(1, fn () => (new Retry(when: fn () => true))->run(after(9, 1)))));
    echo thrownBy(fn () => new Retry(attempts: 0))->getMessage(), "\n", thrownBy(fn () => new Retry(delay: NAN))->getMessage(), "\n";
}, strict: true);
?>
--EXPECT--
used up: throws Failure(6)
pauses are half to whole, and differ: [true, true, 5]
no pause past the deadline: throws Failure(2)
in time: true
the deadline cuts an attempt: throws TimeoutException
took: 2
one attempt is cut: "second"
took: 1
an Error is not retried: throws TypeError
took: 1
when: throws Failure(2)
nor is a cancellation: throws TimeoutException
took: 1
$attempts must be greater than or equal to 1
$delay must be a number greater than or equal to 0
