--TEST--
A Semaphore bounds its holders, serves waiters in order and loses no permit
--FILE--
<?php
use Scheduler\Semaphore;

require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $semaphore = new Semaphore(2);
    $start = $scheduler->now();
    $hold = fn ($seconds) => fn () => $semaphore->with(fn () => after($seconds, since($start))());
    show('got a permit at', $scheduler->all(array_map($hold, [3, 1, 1, 2, 1])));

    section('a holder that comes straight back goes to the end of the line');
    $lock = new Semaphore();
    $turns = fn ($name) => function () use ($lock, $scheduler, $name) {
        foreach (range(1, 2) as $round) {
            $lock->acquire();
            echo $name;
            $scheduler->yield();
            $lock->release();
        }
    };
    $scheduler->all([$turns('a'), $turns('b'), $turns('c')]);
    echo "\n";

    section('with() gives the permit back however it ends');
    attempt('failure', fn () => $lock->with(fn () => throw new Failure('boom')));
    attempt('timeout', fn () => $scheduler->timeout(1, fn () => $lock->with(after(INF, null))));
    $fiber = new Fiber(fn () => $lock->with(fn () => Fiber::suspend()));
    $fiber->start();
    attempt('a waiter times out', fn () => $scheduler->timeout(1, $lock->acquire(...)));
    unset($fiber);
    $lock->acquire();
    attempt('and no more than one', fn () => $scheduler->timeout(1, $lock->acquire(...)));
    attempt('another task may release', $scheduler->spawn($lock->release(...))->await(...));
});

section('bad input');
attempt('no permits', fn () => new Semaphore(0));
attempt('negative', fn () => new Semaphore(-1));
attempt('release without acquire', (new Semaphore())->release(...));
attempt('huge', fn () => (new Semaphore(PHP_INT_MAX))->with(fn () => 'fine'));
?>
--EXPECT--
got a permit at: [0, 0, 1, 2, 3]
-- a holder that comes straight back goes to the end of the line
abcabc
-- with() gives the permit back however it ends
failure: throws Failure(boom)
timeout: throws TimeoutException
a waiter times out: throws TimeoutException
and no more than one: throws TimeoutException
another task may release: null
-- bad input
no permits: throws ValueError
negative: throws ValueError
release without acquire: throws Error
huge: "fine"
