--TEST--
Tasks that share an entity manager read and write what serial code would
--EXTENSIONS--
pdo_mysql
pdo_pgsql
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout('Doctrine/ORM');
?>
--FILE--
<?php
require __DIR__ . '/support.php';

compareScenarios('doctrine-orm', ['tasks', 'package'], ['pdo_mysql', 'pdo_pgsql']);
?>
--EXPECT--
one entity: 1 => ann/oslo/0 bob/rome/0 cy/rome/0
queries with and without limits: [["ann:ink"], ["ann:ink", "ann:pen", "bob:cup", "cy:hat"], ["ann:ink", "ann:pen"]] => ann/oslo/0 bob/rome/0 cy/rome/0
a lazy collection: [[["ink", "pen"], ["ink", "pen"], ["ink", "pen"]], ["ink", "pen"]] => ann/oslo/0 bob/rome/0 cy/rome/0
a lazy collection and a fetch join: [["ink", "pen"], ["ink", "pen"]] => ann/oslo/0 bob/rome/0 cy/rome/0
adding to a collection that is loading: [["ink", "map", "pen"], ["ink", "map", "pen"]] => ann/oslo/0 bob/rome/0 cy/rome/0
a proxy: ["ann", "ann", "ann"] => ann/oslo/3 bob/rome/0 cy/rome/0
a proxy with no row: ["throws EntityNotFoundException", "throws EntityNotFoundException"] => ann/oslo/0 bob/rome/0 cy/rome/0
flushes: [true, true, true] => ann/oslo/0 bob/rome/0 cy/rome/0 dee/bern/0 eve/bern/0 fay/bern/0
a flush beside half a change: [null, true] => anna/bern/0 bob/rome/5 cy/rome/0
the same, on the caller's entity: [null, true] => anna/bern/0 bob/rome/0 cy/rome/0
clear() beside half a change: [null, null] => anna/bern/0 bob/rome/0 cy/rome/0
clear() beside the caller's entity: [null, null] => anna/bern/0 bob/rome/0 cy/rome/0
refresh() beside half a change: [null, null] => anna/bern/0 bob/rome/0 cy/rome/0
changes that clear() drops: [null, null] => anna/bern/0 bob/rome/0 cy/rome/0
batches that flush and clear: [null, null, null] => ann/oslo/3 bob/rome/3 cy/rome/0
transactions: [null, null, null] => ann/oslo/1 bob/rome/0 cy/rome/3
wrapInTransaction() with a lock: ["ann", "ann", "ann"] => ann/oslo/3 bob/rome/0 cy/rome/0
a flush beside a transaction that reads: [["ink", "pen"], null] => ann/oslo/0 bob/rome/0 cy/rome/0 dee/none/0
children flush in a transaction: [[null, null], [null, null]] => ann/oslo/0 bob/rome/0 cy/rome/0 x1/none/0 x2/none/0 y1/none/0 y2/none/0
a flush that fails is its own task's: [null, "throws UniqueConstraintViolationException"] => ann/oslo/0 bob/rome/0 cy/rome/0 dee/none/0
preloaded, and rolled back by 1: [null, null, null] => ann/oslo/0 bob/rome/1 cy/rome/1
preloaded, and rolled back by 2: [null, null, null] => ann/oslo/1 bob/rome/0 cy/rome/1
preloaded, and rolled back by 3: [null, null, null] => ann/oslo/1 bob/rome/1 cy/rome/0
preloaded, and refreshed by 1: [null, null, null] => ann/oslo/0 bob/rome/1 cy/rome/1
preloaded, and refreshed by 2: [null, null, null] => ann/oslo/1 bob/rome/0 cy/rome/1
preloaded, and refreshed by 3: [null, null, null] => ann/oslo/1 bob/rome/1 cy/rome/0
preloaded, and detached by 1: [null, ["cup", "map"], ["hat", "map"]] => ann/oslo/0 bob/rome/0 cy/rome/0
preloaded, and detached by 2: [["ink", "map", "pen"], null, ["hat", "map"]] => ann/oslo/0 bob/rome/0 cy/rome/0
preloaded, and detached by 3: [["ink", "map", "pen"], ["cup", "map"], null] => ann/oslo/0 bob/rome/0 cy/rome/0
the last job gives up: [null, null, "throws Failure(refused)"] => ann/oslo/1 bob/rome/0 cy/rome/0
the last job flushes for all: [null, null, null, null] => ann/bern/1 bob/bern/1 cy/bern/1
preloaded, and the last job's change is refused: [null, null, "throws DriverException"] => ann/bern/0 bob/bern/0 cy/rome/0
filters: [[[1, 1], [2, 2], [3, 3]], false] => ann/oslo/0 bob/rome/0 cy/rome/0
exit status: 0
