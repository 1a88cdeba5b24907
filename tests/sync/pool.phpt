--TEST--
A Pool creates on demand, lends each resource to one task at a time and serves borrowers in order
--FILE--
<?php
use Scheduler\Pool;

require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $created = 0;
    $pool = new Pool(function () use (&$created) { return after(1, ++$created)(); }, 2);
    show('created at first', $created);
    show('one after another', [$pool->with(fn ($id) => $id), $pool->with(fn ($id) => $id)]);

    $start = $scheduler->now();
    $borrow = fn () => $pool->with(fn ($id) => after(10, "$id at " . since($start))());
    show('together', $scheduler->all(array_fill(0, 5, $borrow)));

    attempt('a failure', fn () => $pool->with(fn () => throw new Failure('boom')));
    $scheduler->all([$borrow, $borrow]);
    show('created in all', $created);
});
attempt('no room', fn () => new Pool(fn () => 1, 0));
attempt('negative', fn () => new Pool(fn () => 1, -1));
attempt('null is a resource too', fn () => (new Pool(fn () => null, PHP_INT_MAX))->with(fn ($resource) => [$resource]));
?>
--EXPECT--
created at first: 0
one after another: [1, 1]
together: ["1 at 0", "2 at 1", "1 at 10", "2 at 11", "1 at 20"]
a failure: throws Failure(boom)
created in all: 2
no room: throws ValueError
negative: throws ValueError
null is a resource too: [null]
