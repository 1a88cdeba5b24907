--TEST--
A transaction keeps its task and its group on one connection of a pool
--EXTENSIONS--
pdo_pgsql
--FILE--
<?php
// MySQL's clients run too, where PHP has them.
require __DIR__ . '/pool.inc';

forEachClient(function (Database $db, Scheduler $scheduler) {
    $ways = ['begin' => $db->begin(...), 'raw SQL' => fn () => $db->run('BEGIN')];
    $isolated = function (Closure $begin) use ($db) {
        $original = $db->pooled(max: 3);
        $job = fn (string $name, string $end) => function () use ($db, $begin, $name, $end) {
            $begin();
            $db->insert("{$name}1");
            $id = $db->meet();
            usleep(1000);
            $db->insert("{$name}2");
            $seen = $db->column("SELECT name FROM {$db->table} WHERE name LIKE '{$name}%' ORDER BY name");
            $isSame = $id == $db->id();
            $db->run($end);
            return $isSame && $seen === ["{$name}1", "{$name}2"];
        };
        $results = $db->together([$job('a', 'COMMIT'), $job('b', 'ROLLBACK'), $job('c', 'COMMIT')]);
        $db->insert('outside');
        return [$results, $db->takeNames(), $db->id() === $original];
    };
    foreach ($ways as $name => $begin) {
        show($name, $expected = $isolated($begin));
    }
    if ($db->isMysql) {
        $off = fn () => $db->connection instanceof PDO ? $db->connection->setAttribute(PDO::ATTR_AUTOCOMMIT, false) : $db->connection->autocommit(false);
        foreach ([$off, fn () => $db->run('SET autocommit = 0')] as $begin) {
            $db->pooled(max: 3);
            $scheduler->all([function () use ($db, $begin, $scheduler) {
                $begin();
                $db->insert('undone');
                (new Scheduler())->spawn(fn () => $db->insert('other'))->await();
                $db->run('ROLLBACK');
            }]);
            $scheduler->all(array_fill(0, 3, fn () => $db->insert('later')));
            $db->insert('outside');
            $names = $db->takeNames();
            $names === ['later', 'later', 'later', 'other', 'outside'] || show('autocommit off', $names);
        }
    }

    section('children');
    $db->pooled(max: 3);
    $db->onEach(3);
    $scheduler->all([function () use ($db, $scheduler) {
        $db->begin();
        $id = $db->id();
        $ids = $scheduler->all(array_map(fn ($name) => fn () => [$db->insert($name), $db->id()][1], ['x', 'y', 'z']));
        show('of a group join', array_unique($ids) === [$id]);
        show('a detached task does not', $scheduler->spawn(fn () => [$db->insert('detached'), $db->id()][1])->await() !== $id);
        $db->connection->rollback();
    }]);
    show('kept', $db->takeNames());

    section('begun outside tasks');
    $original = $db->pooled(max: 3);
    $db->onEach(3);
    $db->begin();
    $ids = $scheduler->all(array_map(fn ($name) => fn () => [$db->insert($name), $db->id()][1], ['x', 'y', 'z']));
    show('all use the original', array_unique($ids) === [$original]);
    $db->connection->rollback();
    show('kept', $db->takeNames());
    show('and overlap afterwards', distinct($db->onEach(3)));

    section('begun before the pool');
    $db->connection = $db->connect();
    $db->begin();
    Scheduler\Pool::behind($db->connection, fn () => print "opened\n", 3);
    show('one connection', distinct($db->together(array_fill(0, 3, $db->meet(...)), count: 1, meanwhile: fn () => usleep(100_000))));
    $db->connection->rollback();
    $db->connection = $db->connect();
    $scheduler->all([
        fn () => [$db->begin(), usleep(1000), $db->setVariable('a'), $db->insert('undone'), $db->connection->rollback()],
        fn () => Scheduler\Pool::behind($db->connection, $db->connect(...), 3),
    ]);
    show('or as it is made', $db->takeNames());

    section('an ancestor changes its session meanwhile');
    $db->pooled(max: 3);
    [$isOpen, $isChanged] = [new Scheduler\Deferred(), new Scheduler\Deferred()];
    $child = fn () => [$isOpen->resolve(null), $isChanged->await(), $db->insert('undone')];
    $owner = fn () => [$db->begin(), $scheduler->all([$child]), $db->connection->rollback()];
    $scheduler->spawn(function () use ($db, $scheduler, $owner, $isOpen, $isChanged) {
        $db->begin();
        $task = $scheduler->spawn($owner);
        $isOpen->await();
        $db->setVariable('late');
        $db->connection->commit();
        $isChanged->resolve(null);
        $task->await();
    })->await();
    show('a child stays in the transaction', $db->takeNames());

    section('a call that cannot park');
    $db->pooled(max: 2);
    show("opens a sibling beside another's", $scheduler->all([
        fn () => [$db->begin(), usleep(20_000), $db->connection->commit()][2],
        fn () => [usleep(1000), Scheduler\Isolation::atomic(fn () => $db->value('SELECT 1'))][1],
    ]));

    section('a task that ends inside one');
    $db->pooled(max: 2);
    $lines = logged(fn () => $db->onSibling(fn () => [$db->begin(), $db->insert('left')]));
    $db->together(array_fill(0, 2, fn () => [$db->meet(), $db->insert('next')]));
    show('is rolled back', [count($lines), $db->takeNames(), $db->created]);
});
?>
--EXPECT--
begin: [[true, true, true], ["a1", "a2", "c1", "c2", "outside"], true]
raw SQL: [[true, true, true], ["a1", "a2", "c1", "c2", "outside"], true]
-- children
of a group join: true
a detached task does not: true
kept: ["detached"]
-- begun outside tasks
all use the original: true
kept: []
and overlap afterwards: 3
-- begun before the pool
one connection: 1
or as it is made: []
-- an ancestor changes its session meanwhile
a child stays in the transaction: []
-- a call that cannot park
opens a sibling beside another's: [true, "1"]
-- a task that ends inside one
is rolled back: [1, ["next", "next"], 1]
