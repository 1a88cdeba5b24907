--TEST--
A pool replaces lost connections where that is safe, and never repeats a write
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
--FILE--
<?php
require __DIR__ . '/pool.inc';

forEachClient(function (Database $db, Scheduler $scheduler) {
    section('the server closes idle connections');
    $original = $db->pooled(max: 3);
    $db->setVariable('kept');
    $db->kill(...array_diff($db->onEach(3), [$original]));
    show('the siblings', [distinct($ids = $db->onEach(3)), $db->created]);
    $db->kill(...$ids);
    show('all, as in a restart', $db->onEach(3, $db->variableSql()));
    show('code outside tasks goes on too', [$db->variable(), $db->id() === $db->id()]);
    $db->begin();
    $scheduler->all([fn () => $db->insert('a'), fn () => $db->insert('b')]);
    $db->connection->rollback();
    show('with its transactions', $db->takeNames());

    section('in the middle of a write');
    $db->pooled(max: 2);
    $id = null;
    $write = function () use ($db, &$id) {
        $id = $db->id();
        return [fails(fn () => $db->run("INSERT INTO {$db->table} (name) " . $db->meetingSql("'once'"))), $db->value('SELECT 1')];
    };
    $kill = function () use ($db, &$id) {
        $db->kill($id);
    };
    show('the write fails, and the task goes on', [$db->together([$write], meanwhile: $kill)[0], $db->takeNames()]);

    section('in a transaction');
    $lose = function () use ($db, $scheduler) {
        $db->begin();
        $db->insert('first');
        $db->kill($db->id());
        $outcomes = [fails(fn () => $db->insert('second')), fails(fn () => $db->insert('third'))];
        $outcomes[] = $scheduler->all([fn () => fails(fn () => $db->insert('child'))])[0];
        $outcomes[] = fails($db->connection->commit(...));
        fails($db->connection->rollback(...));
        $db->insert('afterwards');
        return [$outcomes, $db->takeNames()];
    };
    $db->pooled(max: 3);
    show('of a task', $scheduler->spawn($lose)->await());
    $db->pooled(max: 3);
    show('outside tasks', $lose());

    section('with a changed session');
    $db->pooled(max: 3);
    show('the task does not go on without it', $scheduler->spawn(function () use ($db) {
        $db->setVariable('mine');
        $db->kill($db->id());
        return [fails($db->variable(...)), fails($db->variable(...))];
    })->await());
    show('others do', $db->onEach(3, '1'));
    $db->run('CREATE TEMPORARY TABLE mine (id INT)');
    $db->kill($db->id());
    show('nor does code outside tasks', [fails($db->id(...)), fails($db->id(...)), $scheduler->spawn(fn () => fails($db->id(...)))->await()]);

    section('a deadline');
    $db->pooled(max: 3);
    $sleep = fn (float $seconds) => $db->run($db->isMysql ? "SELECT SLEEP({$seconds})" : "SELECT pg_sleep({$seconds})");
    $cut = fn () => [outcome(fn () => $scheduler->timeout(0.05, fn () => $sleep(10))), $db->value('SELECT 2')];
    $other = fn () => array_unique(array_map(fn () => [$sleep(0.01), $db->value('SELECT 3')][1], range(1, 8)));
    show('fails one query', [...$scheduler->all([$cut, $other, $other]), $db->value('SELECT 4')]);
    $race = function (int $step) use ($db, $scheduler, $sleep) {
        outcome(fn () => $scheduler->timeout(0.002 + $step / 5000, fn () => $sleep(0.003)));
        return $db->value("SELECT {$step}") == $step;
    };
    show('just as the reply arrives', array_unique($scheduler->all(array_map(fn ($step) => fn () => $race($step), range(0, 14)), limit: 3)));
    $action = function () use ($db, $sleep) {
        $db->begin();
        try {
            (new Scheduler())->all([fn () => [$db->insert('undone'), $sleep(10)], fn () => [usleep(20_000), throw new Failure()]]);
        } catch (Failure $failure) {
            $db->connection->rollback();
            throw $failure;
        }
    };
    $twice = fn () => [outcome($action), outcome($action), $db->takeNames()];
    show("the rollback leaves a child's failure", [$twice(), $scheduler->spawn($twice)->await()]);
});

section('without autocommit');
forEachClient(function (Database $db, Scheduler $scheduler) {
    $lose = function () use ($db) {
        $set = fn (bool $is) => $db->connection instanceof PDO ? $db->connection->setAttribute(PDO::ATTR_AUTOCOMMIT, $is) : $db->connection->autocommit($is);
        $set(false);
        $db->insert('undone');
        $db->kill($db->id());
        $outcomes = [fails($db->id(...)), fails($db->connection->rollback(...)), fails(fn () => $db->insert('stray'))];
        $set(true);
        $db->insert('afterwards');
        return [$outcomes, $db->takeNames()];
    };
    $db->pooled(max: 3);
    show('a task fails until it is on again', $scheduler->spawn($lose)->await());
    show('so does code outside tasks', $lose());
}, ['mysql', 'mysqli']);
?>
--EXPECT--
-- the server closes idle connections
the siblings: [3, 4]
all, as in a restart: ["kept", "kept", "kept"]
code outside tasks goes on too: ["kept", true]
with its transactions: []
-- in the middle of a write
the write fails, and the task goes on: [[true, "1"], []]
-- in a transaction
of a task: [[true, true, true, true], ["afterwards"]]
outside tasks: [[true, true, true, true], ["afterwards"]]
-- with a changed session
the task does not go on without it: [true, true]
others do: ["1", "1", "1"]
nor does code outside tasks: [true, true, true]
-- a deadline
fails one query: [["throws TimeoutException", "2"], ["3"], ["3"], "4"]
just as the reply arrives: [true]
the rollback leaves a child's failure: [["throws Failure()", "throws Failure()", []], ["throws Failure()", "throws Failure()", []]]
-- without autocommit
a task fails until it is on again: [[true, true, true], ["afterwards"]]
so does code outside tasks: [[true, true, true], ["afterwards"]]
