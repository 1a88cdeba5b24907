--TEST--
Session changes outside tasks reach every sibling, and those of a task reach only its children
--EXTENSIONS--
pdo_pgsql
--FILE--
<?php
// MySQL's clients run too, where PHP has them.
require __DIR__ . '/pool.inc';

forEachClient(function (Database $db, Scheduler $scheduler) {
    section('outside tasks');
    $original = $db->pooled(max: 4);
    $tenants = [uniqueName(), uniqueName()];
    array_map(fn ($name) => $db->admin->exec("CREATE SCHEMA {$name}"), $tenants);
    $tenant = $db->isMysql ? 'DATABASE()' : 'current_schema()';
    $db->onEach(2);
    foreach ([0, 1, 0] as $index) {
        $db->run($db->isMysql ? "USE {$tenants[$index]}" : "SET search_path TO {$tenants[$index]}");
        show('every task reads the tenant', array_unique($db->onEach(3 + $index, $tenant)) === [$tenants[$index]]);
    }
    if ($db->connection instanceof mysqli) {
        $db->connection->select_db($tenants[1]);
        $db->connection->set_charset('latin1');
        $seen = $db->together(array_fill(0, 4, fn () => $db->meet("CONCAT(DATABASE(), @@character_set_client)") . $db->connection->character_set_name()));
        array_unique($seen) === ["{$tenants[1]}latin1latin1"] || show('methods', $seen);
    }
    array_map(fn ($number) => $db->setVariable("v{$number}"), range(1, 300));
    show('the latest of many values', $db->onEach(4, $db->variableSql()));
    show('a change that fails', [fails(fn () => $db->run('SET no_such_setting = 1')), distinct($db->onEach(4)), $db->created]);
    $db->run($db->isMysql ? 'USE test' : 'SET search_path TO public');
    array_map(fn ($name) => $db->admin->exec("DROP SCHEMA {$name}"), $tenants);

    $db->run('CREATE TEMPORARY TABLE mine (id INT)');
    $ids = $scheduler->all(array_fill(0, 4, fn () => $db->value("SELECT MAX({$db->idSql()}) FROM (SELECT COUNT(*) FROM mine) AS counted")));
    show('after any other change, all use the original', array_unique($ids) == [$original]);

    section('in a task');
    $changes = [
        'SET' => $db->setVariable(...),
        'in a query' => fn ($value) => $db->run($db->isMysql ? "SELECT @mark := '{$value}'" : "SELECT set_config('test.mark', '{$value}', false)"),
        'prepared' => fn ($value) => $db->connection->prepare($db->isMysql ? 'SET @mark = ?' : "SELECT set_config('test.mark', ?, false)")->execute([$value]),
    ];
    foreach ($changes as $name => $change) {
        $db->pooled(max: 3);
        $job = fn (string $value) => function () use ($db, $scheduler, $change, $value) {
            $change($value);
            usleep(2000);
            return implode([$db->variable(), ...$scheduler->all([$db->variable(...), $db->variable(...)])]);
        };
        $bystander = fn () => array_unique(array_map(fn () => [usleep(500), $db->variable()][1], range(1, 10)));
        show($name, $scheduler->all([$job('a'), $job('b'), $bystander, $job('c'), $job('d')]));
        show('afterwards', [$db->variable(), ...$db->onEach(3, $db->variableSql())]);
    }

    $db->pooled(max: 3);
    $id = $scheduler->spawn(fn () => [$db->setVariable('a'), $db->id()][1])->await();
    show('a changed sibling is closed when its task ends', $db->awaitEnd($id));
    show('or has undone its change, and its outcome stays', $scheduler->spawn(function () use ($db, $scheduler) {
        $db->run('CREATE TEMPORARY TABLE brief (id INT)');
        $db->run('DROP TABLE brief');
        $id = $db->id();
        $db->insert('undone');
        $insertId = $db->isMysql ? $db->insertId() : null;
        fails(fn () => $db->run('SELECT missing'));
        $scheduler->spawn($db->id(...))->await();
        $error = $db->connection instanceof PDO ? $db->connection->errorInfo()[2] : $db->connection->error;
        return [$db->awaitEnd($id), str_contains($error, 'missing'), $insertId ?? $db->insertId()];
    })->await());
    $child = $scheduler->spawn(function () use ($db, $scheduler) {
        $db->setVariable('left');
        return $scheduler->spawn(fn () => [usleep(2000), $scheduler->spawn(fn () => [usleep(2000), $db->variable()][1])][1]);
    })->await();
    show('unless its children live on', [$scheduler->spawn($db->variable(...))->await(), $child->await()->await()]);

    $db->pooled(max: 2);
    $job = fn (string $value) => fn () => [$db->setVariable($value), usleep(1000), $db->variable()][2];
    show('several that wait for the only sibling', $scheduler->all(array_map($job, ['a', 'b', 'c', 'd'])));
    show('a task that waits for one that also needs the only sibling', $scheduler->scope(function ($scope) use ($db) {
        $other = $scope->spawn(fn () => [usleep(20_000), $db->setVariable('second'), $db->variable()][2]);
        return $scope->spawn(fn () => [$db->setVariable('first'), $other->await(), $db->variable()])->await();
    }));

    $db->pooled(max: 3);
    $lastId = fn () => $db->value($db->isMysql ? 'SELECT LAST_INSERT_ID()' : 'SELECT lastval()');
    $db->insert('outside');
    $elsewhere = fn () => [$db->setVariable('a'), outcome($lastId)][1];
    show('an insert id that another connection has', $scheduler->spawn($elsewhere)->await());

    section('set-up');
    $setUp = function (PDO|mysqli $connection) use ($db) {
        $connection->query('SELECT 1');
        $connection->query($db->isMysql ? "SET @mark = 'set up'" : "SET test.mark = 'set up'");
        return $connection;
    };
    $db->connection = $setUp($db->connect());
    Scheduler\Pool::behind($db->connection, fn () => $setUp($db->connect()), 3);
    $ids = $db->onEach(3);
    show('by $create holds for all', [$db->onEach(3, $db->variableSql()), array_diff($db->onEach(3), $ids)]);
    $scheduler->spawn(function () use ($db) {
        $db->connection = $db->connect();
        Scheduler\Pool::behind($db->connection, $db->connect(...), 3);
        $db->setVariable('lazy');
    })->await();
    show('and so does that of a task that connects', [$db->variable(), ...$db->onEach(3, $db->variableSql())]);
});
?>
--EXPECT--
-- outside tasks
every task reads the tenant: true
every task reads the tenant: true
every task reads the tenant: true
the latest of many values: ["v300", "v300", "v300", "v300"]
a change that fails: [true, 4, 3]
after any other change, all use the original: true
-- in a task
SET: ["aaa", "bbb", [null], "ccc", "ddd"]
afterwards: [null, null, null, null]
in a query: ["aaa", "bbb", [null], "ccc", "ddd"]
afterwards: [null, null, null, null]
prepared: ["aaa", "bbb", [null], "ccc", "ddd"]
afterwards: [null, null, null, null]
a changed sibling is closed when its task ends: true
or has undone its change, and its outcome stays: [true, true, 1]
unless its children live on: [null, "left"]
several that wait for the only sibling: ["a", "b", "c", "d"]
a task that waits for one that also needs the only sibling: [null, "second", "first"]
an insert id that another connection has: "throws Error"
-- set-up
by $create holds for all: [["set up", "set up", "set up"], []]
and so does that of a task that connects: ["lazy", "lazy", "lazy", "lazy"]
