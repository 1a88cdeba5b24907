--TEST--
A resource is closed and replaced if its borrower is cancelled or its check fails
--FILE--
<?php
use Scheduler\Pool;

require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $created = 0;
    $healthy = true;
    $pool = new Pool(
        function () use (&$created) { return ++$created; },
        1,
        check: function ($id) use (&$healthy) { return after(0.1, $healthy)(); },
        close: fn ($id) => show('closed', after(0.1, $id)()),
    );
    $next = fn () => show('lent', $pool->with(fn ($id) => $id));
    $cancel = function (callable $borrower) use ($scheduler, $pool, $next) {
        $task = $scheduler->spawn(fn () => $pool->with($borrower));
        $waiter = $scheduler->spawn($next);
        $scheduler->sleep(1);
        $task->cancel();
        $waiter->await();
    };

    section('check');
    $next();
    $healthy = false;
    $next();
    $healthy = true;
    $next();

    section('cancelled');
    $cancel(after(INF, null));
    section('cancelled, and the borrower swallows it');
    $cancel(fn () => outcome(after(INF, null)));
    section('cancelled, and the borrower wraps it');
    $cancel(function () { try { after(INF, null)(); } catch (Error $error) { throw new Scheduler\CancelledError(previous: $error); } });

    section('a deadline around with()');
    attempt('borrower', fn () => $scheduler->timeout(1, fn () => $pool->with(after(INF, null))));
    $next();

    section('a deadline inside with()');
    attempt('borrower', fn () => $pool->with(fn () => $scheduler->timeout(1, after(INF, null))));
    $next();
});
?>
--EXPECT--
-- check
lent: 1
closed: 1
lent: 2
lent: 2
-- cancelled
closed: 2
lent: 3
-- cancelled, and the borrower swallows it
closed: 3
lent: 4
-- cancelled, and the borrower wraps it
closed: 4
lent: 5
-- a deadline around with()
closed: 5
borrower: throws TimeoutException
lent: 6
-- a deadline inside with()
closed: 6
borrower: throws TimeoutException
lent: 7
