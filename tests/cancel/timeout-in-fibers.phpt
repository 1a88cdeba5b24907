--TEST--
Deadlines in user Fibers that end out of order stay with their own calls
--FILE--
<?php
require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $suspendUnder = function (float $seconds) use ($scheduler) {
        $fiber = new Fiber(fn () => $scheduler->timeout($seconds, Fiber::suspend(...)));
        $fiber->start();
        return $fiber;
    };
    [$first, $second] = [$suspendUnder(10), $suspendUnder(20)];
    $first->resume('first');
    $start = $scheduler->now();
    attempt('a later deadline', fn () => $scheduler->timeout(1, fn () => $scheduler->timeout(2, function () use ($scheduler, $second) {
        $second->resume('second');
        $scheduler->sleep(5);
    })));
    show('at', since($start));
    show('results', [$first->getReturn(), $second->getReturn()]);

    $suspendUnder(1);
    attempt('after dropping a suspended one', fn () => $scheduler->sleep(100));
});
?>
--EXPECT--
a later deadline: throws TimeoutException
at: 1
results: ["first", "second"]
after dropping a suspended one: null
