--TEST--
Closing a Pool closes idle resources at once and lent ones on return, and turns borrowers away
--FILE--
<?php
use Scheduler\{Deferred, Pool};

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$newPool = function (int $max, ?Deferred $connected = null) {
    $created = 0;
    return new Pool(function () use (&$created, $connected) { $connected?->await(); return ++$created; }, $max, close: fn ($id) => show('closed', $id));
};

$pool = $newPool(2);
$gate = new Deferred();
$holder = $scheduler->spawn(fn () => $pool->with(fn () => $gate->await()));
$scheduler->spawn(fn () => $pool->with(fn () => null))->await();
$pool->close();
$pool->close();
attempt('later borrower', fn () => $pool->with(fn () => print "lent\n"));
$gate->resolve('finished');
attempt('holder', $holder->await(...));

section('a waiting borrower');
$pool = $newPool(1);
$pool->with(function () use ($pool, $scheduler) {
    $waiter = $scheduler->spawn(fn () => $pool->with(fn () => print "lent\n"));
    letTasksPark($scheduler);
    $pool->close();
    attempt('waiter', $waiter->await(...));
});

section('a resource that is still being created');
$pool = $newPool(1, $connected = new Deferred());
$scheduler->spawn(fn () => outcome(fn () => $pool->with(fn () => null)));
letTasksPark($scheduler);
$pool->close();
$connected->resolve();
$scheduler->run();

section('without a close callback, it lets go');
$pool = new Pool(fn () => new OnDestruct(fn () => print "freed\n"), 1);
$pool->with(fn () => null);
$pool->close();
echo "done\n";
?>
--EXPECT--
closed: 2
later borrower: throws ClosedException
closed: 1
holder: "finished"
-- a waiting borrower
waiter: throws ClosedException
closed: 1
-- a resource that is still being created
closed: 1
-- without a close callback, it lets go
freed
done
