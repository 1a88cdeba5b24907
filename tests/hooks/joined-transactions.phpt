--TEST--
A group's children join the transaction in which it was called, by turns
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

ini_set('error_log', temporaryFile());
$scheduler = new Scheduler();
foreach (SQL_CLIENTS as $name) {
    echo "{$name}\n";
    $db = SqlClient::connect($name);
    $table = $db->newTable();
    $write = fn (string $name) => fn () => $db->insert($table, $name);
    $check = function (string $what, Closure $body) use ($db, $table) {
        $result = outcome(fn () => inTask($body) && false);
        $names = $db->names($table);
        sort($names);
        echo "  {$what}: ", $result === 'false' ? '' : "{$result}, ", implode(' ', $names) ?: '-', "\n";
        $db->run("DELETE FROM {$table}");
    };
    $nested = fn (string $name, string $end) => function () use ($db, $write, $name, $end) {
        $db->run('SAVEPOINT s');
        $write($name)();
        // A call on a result must not be taken for the end of the transaction.
        ($result = $db->run('SELECT 1')) instanceof PgSql\Result && pg_affected_rows($result);
        usleep(2000);
        $end && $db->run("{$end} SAVEPOINT s");
    };
    $children = [$nested('undone', 'ROLLBACK TO'), $write('plain'), $nested('released', 'RELEASE'), $nested('left', ''), fn () => $scheduler->all([$write('deep')])];

    $check('committed', fn () => [$db->run('BEGIN'), $scheduler->all($children), $db->run('COMMIT')]);
    $check('rolled back', fn () => [$db->run('BEGIN'), $scheduler->all($children), $db->run('ROLLBACK')]);
    $check('abandoned', fn () => [$db->run('BEGIN'), $scheduler->all($children)]);
    $check('an unrelated task', fn () => $scheduler->all([fn () => [$db->run('BEGIN'), $scheduler->all($children), $db->run('ROLLBACK')], $write('other')]));
    $check('a detached task', fn () => [$db->run('BEGIN'), $task = $scheduler->spawn($write('detached')), usleep(2000), $db->run('ROLLBACK'), $task->await()]);
    $check('awaited', fn () => [$db->run('BEGIN'), $scheduler->spawn($write('detached'))->await()]);
    $check('a group from before', fn () => $scheduler->scope(fn ($scope) => [$db->run('BEGIN'), $scope->spawn($write('earlier')), usleep(2000), $db->run('ROLLBACK')]));
    $check("the parent's savepoint", fn () => [
        $db->run('BEGIN'),
        $scheduler->scope(fn ($scope) => [$scope->spawn($write('child')), $nested('undone', 'ROLLBACK TO')()]),
        $db->run('COMMIT'),
    ]);
    $db->run('BEGIN');
    $scheduler->all($children);
    $db->run('COMMIT');
    $check('begun outside tasks', fn () => null);
    $scheduler->timeout(PATIENCE, fn () => [$db->run('BEGIN'), $scheduler->all($children), $db->run('COMMIT')]);
    $check('begun in a stand-in', fn () => null);

    if ($db->server === 'mysql') {
        $off = fn () => $db->link instanceof PDO ? $db->link->setAttribute(PDO::ATTR_AUTOCOMMIT, false) : $db->link->autocommit(false);
        foreach (['SQL' => fn () => $db->run('SET autocommit = 0'), 'a call' => $off, 'a call again' => $off] as $how => $turnOff) {
            $check("autocommit off by {$how}", fn () => $scheduler->all([
                fn () => [$turnOff(), usleep(2000), $scheduler->all([$write('child')]), $db->run('COMMIT'), usleep(2000), $write('abandoned')()],
                $write('other'),
            ]));
        }
        $off();
        $scheduler->all([fn () => $db->names($table), ...$children]);
        $check('autocommit off outside tasks, and committed', fn () => $db->run('COMMIT'));
        $db->run('COMMIT');
        $ending = fn (string $name, string $end) => fn () => [$write($name)(), usleep(2000), $db->run($end)];
        $scheduler->settle([
            fn () => [$write('failed')(), throw new Failure()],
            fn () => [$db->run('BEGIN'), $write('abandoned')()],
            $ending('undone', 'ROLLBACK'),
            $ending('kept', 'COMMIT'),
        ]);
        $db->link instanceof PDO ? $db->link->setAttribute(PDO::ATTR_AUTOCOMMIT, true) : $db->link->autocommit(true);
        $check('or ended by each task', fn () => null);
    }
    if ($name !== 'PDO pgsql') {
        $check('a failure with a reply unread', function () use ($db, $write, &$kept) {
            [$db->run('BEGIN'), $write('failed')(), $kept = $db->send('SELECT 1')];
            throw new Failure();
        });
    }
    if ($db->link instanceof PDO) {
        $ask = fn () => $db->link->inTransaction();
        show('  inTransaction()', inTask(fn () => [
            $db->link->beginTransaction(),
            $scheduler->all([$nested('a', 'RELEASE'), $ask])[1],
            $scheduler->spawn($ask)->await(),
            $db->link->rollBack(),
        ]));
    }
}
?>
--EXPECT--
PDO MySQL
  committed: deep left plain released
  rolled back: -
  abandoned: -
  an unrelated task: other
  a detached task: detached
  awaited: throws DeadlockError, -
  a group from before: earlier
  the parent's savepoint: child
  begun outside tasks: deep left plain released
  begun in a stand-in: deep left plain released
  autocommit off by SQL: child other
  autocommit off by a call: child other
  autocommit off by a call again: child other
  autocommit off outside tasks, and committed: deep left plain released
  or ended by each task: kept
  a failure with a reply unread: throws Failure(), -
  inTransaction(): [true, true, false, true]
mysqli
  committed: deep left plain released
  rolled back: -
  abandoned: -
  an unrelated task: other
  a detached task: detached
  awaited: throws DeadlockError, -
  a group from before: earlier
  the parent's savepoint: child
  begun outside tasks: deep left plain released
  begun in a stand-in: deep left plain released
  autocommit off by SQL: child other
  autocommit off by a call: child other
  autocommit off by a call again: child other
  autocommit off outside tasks, and committed: deep left plain released
  or ended by each task: kept
  a failure with a reply unread: throws Failure(), -
PDO pgsql
  committed: deep left plain released
  rolled back: -
  abandoned: -
  an unrelated task: other
  a detached task: detached
  awaited: throws DeadlockError, -
  a group from before: earlier
  the parent's savepoint: child
  begun outside tasks: deep left plain released
  begun in a stand-in: deep left plain released
  inTransaction(): [true, true, false, true]
pgsql
  committed: deep left plain released
  rolled back: -
  abandoned: -
  an unrelated task: other
  a detached task: detached
  awaited: throws DeadlockError, -
  a group from before: earlier
  the parent's savepoint: child
  begun outside tasks: deep left plain released
  begun in a stand-in: deep left plain released
  a failure with a reply unread: throws Failure(), -
