--TEST--
Where a cancelled query's connection cannot be kept, the server still stops, and a transaction goes on nowhere
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
--INI--
mysqli.allow_local_infile=1
--FILE--
<?php
require __DIR__ . '/support/cancels.php';

waitForConfirmation();
ini_set('error_log', temporaryFile());
$scheduler = new Scheduler();
$fails = function (Closure $call): bool {
    try {
        return @$call() === false;
    } catch (Exception) {
        return true;
    }
};

foreach (SQL_CLIENTS as $name) {
    section($name);
    $observer = SqlClient::connect($name);
    $table = $observer->newTable();

    $db = SqlClient::connect($name);
    showCancel('in its transaction', $db, fn ($_, $sql) => [$db->run('BEGIN'), $db->insert($table, 'half'), $db->run($sql)]);

    $db = SqlClient::connect($name);
    $db->run('BEGIN');
    showCancel('in one from outside', $db, fn ($_, $sql) => $db->run($sql));

    [$db, $lock] = [SqlClient::connect($name), random_int(1, 1 << 30)];
    showCancel('under a lock', $db, fn ($_, $sql) => [$db->run($db->locking($lock)), $db->run($sql)]);
    runUntil($scheduler, 'the lock is free', fn () => !$observer->isLocked($lock));

    $db = SqlClient::connect($name);
    showCancel('in one that the query begins', $db, function ($_, $sql) use ($db, $observer) {
        $procedure = uniqueName();
        $db->server === 'mysql' && $observer->run("CREATE PROCEDURE {$procedure}() BEGIN START TRANSACTION; {$sql}; END");
        $sql = $db->server === 'mysql' ? "CALL {$procedure}()" : "BEGIN; {$sql}";
        $db->link instanceof PDO ? $db->link->exec($sql) : $db->run($sql);
    });

    foreach ([false, true] as $persistent) {
        $db = SqlClient::connect($name, $persistent);
        show($persistent ? 'persistent, the rest fails' : 'the rest fails', inTask(function () use ($db, $name, $persistent, $table, $scheduler, $fails) {
            $db->link instanceof PDO ? $db->link->beginTransaction() : $db->run('BEGIN');
            $db->insert($table, 'before');
            $latch = $db->latch();
            $timeout = outcome(fn () => $scheduler->timeout(0.01, fn () => $db->run($latch->query('1'))));
            // Each of these could put a new session under the old object.
            inTask(fn () => [SqlClient::connect($name, $persistent)->run('SELECT 1'), $name === 'pgsql' && @pg_ping($db->link)]);

            return [
                $timeout,
                $fails(fn () => $db->run("INSERT INTO {$table} (name) VALUES ('after')")),
                $fails(fn () => $name === 'pgsql' ? $db->run('COMMIT') : $db->link->commit()),
            ];
        }));
        $name === 'pgsql' && !$persistent && show('reset by hand', pg_connection_reset($db->link));
    }
    foreach ($name === 'pgsql' ? [] : ['a call', 'SQL'] as $how) {
        $link = ($db = SqlClient::connect($name))->link;
        $send = $link instanceof PDO ? $link->exec(...) : $link->query(...);
        show("a rollback by {$how} succeeds, and no commit", inTask(fn () => [
            $fails(fn () => [$db->run('BEGIN'), $db->insert($table, 'before'), $db->run('SAVEPOINT a')]),
            outcome(fn () => $scheduler->timeout(0.01, fn () => $db->run($db->server === 'mysql' ? 'DO SLEEP(30)' : 'SELECT pg_sleep(30)'))),
            $fails(fn () => $send('ROLLBACK TO SAVEPOINT a')),
            $fails(fn () => $how === 'SQL' ? $send('ROLLBACK') : $link->rollback()),
            $link instanceof PDO && $link->inTransaction(),
            $fails($link->commit(...)),
        ]));
    }
    show('rows', $observer->names($table));
}

section('MySQL in mid-result');
$unbuffered = fn () => new SqlClient('mysql', connectPdo('mysql', [mysqlAttribute('USE_BUFFERED_QUERY') => false]));
$rowsThen = fn (string $sql) => "SELECT REPEAT('x', 100000) UNION ALL SELECT REPEAT('x', 100000) UNION ALL {$sql}";
$midResult = function (string $label, SqlClient $db, Closure $begin, Closure $goOn) {
    [$id, $latch] = [$db->id(), $db->latch()];
    $result = $begin($db->link, $latch->query('1'));
    echo "{$label}: ", cancelHeld($latch, fn () => $goOn($result)), ', ', fateOf($db, $id), "\n";
};
$midResult('PDO, rows', $unbuffered(), fn ($link, $sql) => $link->query($rowsThen($sql)), fn ($rows) => $rows->fetchAll());
$midResult('PDO, results', SqlClient::connect('PDO MySQL'), fn ($link, $sql) => $link->query("SELECT 1; {$sql}"), fn ($rows) => $rows->nextRowset());
$midResult('mysqli, rows', SqlClient::connect('mysqli'), fn ($link, $sql) => $link->query($rowsThen($sql), MYSQLI_USE_RESULT), iterator_to_array(...));
$midResult('mysqli, results', SqlClient::connect('mysqli'), fn ($link, $sql) => $link->multi_query("DO 1; {$sql}") ? $link : null, mysqli_next_result(...));
showCancel('rows that the call itself buffers', SqlClient::connect('mysqli'), fn ($link, $sql) => $link->query($rowsThen($sql)));
($db = SqlClient::connect('mysqli'))->link->autocommit(false);
showCancel('without autocommit', $db, fn ($link, $sql) => $link->query($sql));

section('data that is asked for after the cancellation is never sent');
foreach (['mysqli', 'pgsql'] as $name) {
    // Through a proxy in this process, the call is sure to wait for the server's question.
    $observer = SqlClient::connect($name);
    ($proxy = new CancelProxy(databasePort($observer->server)))->open();
    $db = inTask(fn () => connectThrough($name, $proxy->port));
    [$table, $file] = [$observer->newTable(), temporaryFile("a\nb\n")];
    $load = fn () => $name === 'pgsql'
        ? pg_copy_from($db->link, $table, ["1\ta"])
        : $db->run("LOAD DATA LOCAL INFILE '{$file}' INTO TABLE {$table} (name)");
    show($name, [outcome(fn () => inTask(fn () => [Scheduler\Task::current()->cancel(), $load()])), $scheduler->sleep(0.05) ?? $observer->names($table)]);
}

section('a reply that its stopped task had left for later');
foreach (['mysqli', 'pgsql'] as $name) {
    $db = SqlClient::connect($name);
    // MariaDB notices a closed socket while it waits for a lock, but not while it computes.
    [$id, $observer] = [$db->id(), SqlClient::connect($name)];
    $sql = $name === 'mysqli' ? 'DO BENCHMARK(2e9, MD5(1))' : 'SELECT pg_sleep(300)';
    $isRunning = fn () => $observer->column($name === 'mysqli'
        ? "SELECT 1 FROM information_schema.processlist WHERE id = {$id} AND info IS NOT NULL"
        : "SELECT 1 FROM pg_stat_activity WHERE pid = {$id} AND state = 'active'") !== [];
    $task = $scheduler->spawn(fn () => [$db->send($sql), sleep(3600)]);
    runUntil($scheduler, 'it runs', $isRunning);
    $task->cancel();
    runUntil($scheduler, 'it stops', fn () => !$isRunning());
    echo "{$name}: ", resultOf($task), ", and the server stopped\n";
}
?>
--EXPECT--
-- PDO MySQL
in its transaction: stopped, closed
in one from outside: stopped, closed
under a lock: stopped, closed
in one that the query begins: stopped, closed
the rest fails: ["throws TimeoutException", true, true]
persistent, the rest fails: ["throws TimeoutException", true, true]
a rollback by a call succeeds, and no commit: [false, "throws TimeoutException", false, false, false, true]
a rollback by SQL succeeds, and no commit: [false, "throws TimeoutException", false, false, false, true]
rows: []
-- mysqli
in its transaction: stopped, closed
in one from outside: stopped, closed
under a lock: stopped, closed
in one that the query begins: stopped, closed
the rest fails: ["throws TimeoutException", true, true]
persistent, the rest fails: ["throws TimeoutException", true, true]
a rollback by a call succeeds, and no commit: [false, "throws TimeoutException", false, false, false, true]
a rollback by SQL succeeds, and no commit: [false, "throws TimeoutException", false, false, false, true]
rows: []
-- PDO pgsql
in its transaction: stopped, closed
in one from outside: stopped, closed
under a lock: stopped, closed
in one that the query begins: stopped, closed
the rest fails: ["throws TimeoutException", true, true]
persistent, the rest fails: ["throws TimeoutException", true, true]
a rollback by a call succeeds, and no commit: [false, "throws TimeoutException", false, false, false, true]
a rollback by SQL succeeds, and no commit: [false, "throws TimeoutException", false, false, false, true]
rows: []
-- pgsql
in its transaction: stopped, closed
in one from outside: stopped, closed
under a lock: stopped, closed
in one that the query begins: stopped, closed
the rest fails: ["throws TimeoutException", true, true]
reset by hand: true
persistent, the rest fails: ["throws TimeoutException", true, true]
rows: []
-- MySQL in mid-result
PDO, rows: stopped, closed
PDO, results: stopped, closed
mysqli, rows: stopped, closed
mysqli, results: stopped, closed
rows that the call itself buffers: stopped, kept
without autocommit: stopped, closed
-- data that is asked for after the cancellation is never sent
mysqli: ["throws CancelledError", []]
pgsql: ["throws CancelledError", []]
-- a reply that its stopped task had left for later
mysqli: throws CancelledError, and the server stopped
pgsql: throws CancelledError, and the server stopped
