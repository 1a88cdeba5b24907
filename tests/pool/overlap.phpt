--TEST--
Queries on one object overlap, on no more connections than are needed and allowed
--EXTENSIONS--
pdo_pgsql
--FILE--
<?php
// MySQL's clients run too, where PHP has them.
require __DIR__ . '/pool.inc';

forEachClient(function (Database $db, Scheduler $scheduler) {
    $original = $db->pooled(max: 4);
    [$object, $class] = [spl_object_id($db->connection), $db->connection::class];
    $scheduler->all([fn () => array_map(fn () => $db->id(), range(1, 20))]);
    show('one task needs no sibling', $db->created);

    $ids = $db->onEach(4);
    show('four at once', [distinct($ids), $db->created, in_array($original, $ids)]);
    $ids = $db->together(array_fill(0, 12, $db->meet(...)), count: 4);
    show('twelve share the same four', [distinct($ids), $db->created]);
    show('outside tasks', $db->id() === $original);
    show('in a stand-in', $scheduler->timeout(60, $db->id(...)) === $original);
    show('the same object', [spl_object_id($db->connection), $db->connection::class] === [$object, $class]);
    show('with() gives it', $db->pool->with(fn ($it) => $it === $db->connection));

    $prepared = function (int $number) use ($db) {
        $statement = $db->connection->prepare($db->meetingSql("CONCAT('n', CAST(? AS CHAR(9)))"));
        $statement->execute([$number]);
        return trim($db->rows($statement)[0]);
    };
    show('prepared', $db->together(array_map(fn ($number) => fn () => $prepared($number), [1, 2, 3, 4])));

    $insert = function (string $name) use ($db) {
        $db->meet();
        $db->insert($name);
        return $db->value("SELECT name FROM {$db->table} WHERE id = {$db->insertId()}");
    };
    show('insert ids', $db->together(array_map(fn ($name) => fn () => $insert($name), ['a', 'b', 'c', 'd'])));

    section('three levels deep on a pool of two');
    $db->pooled(max: 2);
    $fanOut = function (int $depth) use (&$fanOut, $db, $scheduler): int {
        $own = (int) $db->value('SELECT 1');
        return $depth === 0 ? $own : array_sum($scheduler->all(array_fill(0, 3, fn () => $fanOut($depth - 1)))) * (int) $db->value('SELECT 1');
    };
    show('all finish', [$fanOut(3), $db->created <= 1]);

    section('a pool of one');
    $original = $db->pooled(max: 1);
    show('shares by turns', [array_unique($db->together(array_fill(0, 3, $db->meet(...)), count: 1)) == [$original], $db->created]);

    section('a second call changes the limit');
    show('the same pool', Scheduler\Pool::behind($db->connection, $db->connect(...), 3) === $db->pool);
    show('three at once', distinct($db->onEach(3)));
});
?>
--EXPECT--
one task needs no sibling: 0
four at once: [4, 3, true]
twelve share the same four: [4, 3]
outside tasks: true
in a stand-in: true
the same object: true
with() gives it: true
prepared: ["n1", "n2", "n3", "n4"]
insert ids: ["a", "b", "c", "d"]
-- three levels deep on a pool of two
all finish: [27, true]
-- a pool of one
shares by turns: [true, 0]
-- a second call changes the limit
the same pool: true
three at once: 3
