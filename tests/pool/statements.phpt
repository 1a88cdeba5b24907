--TEST--
A statement runs where its task is, wherever it was prepared, and gives its own rows
--EXTENSIONS--
pdo_pgsql
--FILE--
<?php
// MySQL's clients run too, where PHP has them.
require __DIR__ . '/pool.inc';

forEachClient(function (Database $db, Scheduler $scheduler) {
    section('prepared outside');
    $original = $db->pooled(max: 3);
    $insert = $db->connection->prepare("INSERT INTO {$db->table} (name) VALUES (?)");
    $ways = [
        'with an array' => fn (string $name) => $insert->execute([$name]),
        'bound' => function (string $name) use ($insert) {
            $insert instanceof PDOStatement ? $insert->bindParam(1, $name) : $insert->bind_param('s', $name);
            $insert->execute();
        },
    ];
    foreach ($ways as $way => $execute) {
        $job = fn (string $name, string $end) => function () use ($db, $execute, $name, $end) {
            $db->begin();
            $db->meet();
            array_map($execute, ["{$name}1", "{$name}2"]);
            $db->connection->$end();
        };
        $db->together([$job('a', 'commit'), $job('b', 'rollback'), $job('c', 'commit')]);
        show("each task's transaction, {$way}", $db->takeNames());
    }

    $name = 'before';
    $insert instanceof PDOStatement ? $insert->bindParam(1, $name) : $insert->bind_param('s', $name);
    $name = 'after';
    $db->onSibling(fn () => [$db->begin(), $insert->execute(), $db->connection->commit()]);
    $name = 'outside';
    $db->begin();
    $insert->execute();
    $db->connection->rollback();
    show('what is bound goes with it', $db->takeNames());

    $select = $db->connection->prepare("SELECT CONCAT('n', CAST(? AS CHAR(1)))");
    $own = fn (int $number) => fn () => [$select->execute([$number]), $db->rows($select)[0]][1];
    show('one statement in many tasks', implode(' ', $scheduler->all(array_map($own, range(1, 8)))));
    // Two wait for the connection and two for the statement, and each then needs the other's.
    [$isBusy, $slow] = [new Scheduler\Deferred(), $db->connection->prepare($db->isMysql ? 'SELECT SLEEP(0.005) + 1' : 'SELECT 1 FROM pg_sleep(0.005)')];
    $early = fn () => [$slow->execute(), $db->rows($slow)[0]][1];
    $late = fn () => [$isBusy->await(), usleep(1000), $early()][2];
    $children = [fn () => [$db->run($db->isMysql ? 'DO SLEEP(0.002)' : 'SELECT pg_sleep(0.002)'), $isBusy->resolve(null)][1], $early, $early, $late, $late];
    $joined = fn () => [$db->begin(), $scheduler->all($children, 10), $db->connection->commit()][1];
    show('and in the children of a transaction', implode($scheduler->spawn($joined)->await()));
    $several = array_map(fn () => $db->connection->prepare($db->meetingSql()), range(1, 3));
    show('several overlap', distinct($db->together(array_map(fn ($it) => fn () => [$it->execute(), $db->rows($it)[0]][1], $several))));

    $variable = $db->connection->prepare("SELECT COALESCE({$db->variableSql()}, 'none')");
    $read = fn () => [$variable->execute(), $db->rows($variable)[0]][1];
    show("in a task's session", [$scheduler->spawn(fn () => [$db->setVariable('mine'), $read()][1])->await(), $read()]);

    $displaced = $db->connection->prepare("SELECT CONCAT('n', CAST(? AS CHAR(1)))");
    $seen = $scheduler->spawn(function () use ($db, $scheduler, $displaced) {
        $displaced->execute([1]);
        $displaced instanceof mysqli_stmt && $displaced->store_result();
        $scheduler->spawn(fn () => [$db->setVariable('elsewhere'), $displaced->execute([2])])->await();
        return outcome(fn () => $db->rows($displaced));
    })->await();
    show('own rows or an error, after another has moved it', in_array($seen, ['["n1"]', 'throws Error'], true) ?: $seen);
    unset($displaced);

    section('returned from a task');
    array_map($db->insert(...), ['a', 'b', 'c']);
    $job = fn (string $name) => function () use ($db, $name) {
        $db->meet();
        $statement = $db->connection->prepare("SELECT name FROM {$db->table} WHERE name >= ? ORDER BY name");
        $statement->execute([$name]);
        return $statement;
    };
    $statements = $db->together(array_map($job, ['a', 'b', 'c']));
    show('its own rows', array_map($db->rows(...), $statements));
    $again = function () use ($db, $statements) {
        return array_map(fn ($statement) => [$statement->execute(['c']), $db->rows($statement)[0]][1], $statements);
    };
    show('executed again', $again());

    $statements = $db->together(array_map($job, ['a', 'b', 'c']));
    $results = [$db->rows($statements[0])];
    $db->pool->close();
    show('after the pool has closed', [...$results, $db->rows($statements[1]), $db->rows($statements[2])]);
    show('executed again', array_map(fn ($statement) => [$statement->execute(['c']), $db->rows($statement)[0]][1], $statements));

    Scheduler\Pool::behind($db->connection, $db->connect(...), 3);
    $changed = $scheduler->spawn(fn () => [$db->setVariable('x'), $db->connection->query("SELECT name FROM {$db->table} ORDER BY name")][1])->await();
    $db->id();
    show('from a sibling that was changed', array_column(iterator_to_array($changed), 'name'));
});
?>
--EXPECT--
-- prepared outside
each task's transaction, with an array: ["a1", "a2", "c1", "c2"]
each task's transaction, bound: ["a1", "a2", "c1", "c2"]
what is bound goes with it: ["after"]
one statement in many tasks: "n1 n2 n3 n4 n5 n6 n7 n8"
and in the children of a transaction: "1111"
several overlap: 3
in a task's session: ["mine", "none"]
own rows or an error, after another has moved it: true
-- returned from a task
its own rows: [["a", "b", "c"], ["b", "c"], ["c"]]
executed again: ["c", "c", "c"]
after the pool has closed: [["a", "b", "c"], ["b", "c"], ["c"]]
executed again: ["c", "c", "c"]
from a sibling that was changed: ["a", "b", "c"]
