--TEST--
A statement that moves to another connection keeps its meaning and its unread rows, and follows later attributes
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
--FILE--
<?php
require __DIR__ . '/pool.inc';

/** Runs the job while another task has the original for a moment, and a sibling is free. */
function besideOriginal(Database $db, Closure $job): mixed
{
    return (new Scheduler())->all([fn () => $db->run($db->isMysql ? 'DO SLEEP(0.02)' : 'SELECT pg_sleep(0.02)'), $job])[1];
}

section('MySQL parses a statement once');
forEachClient(function (Database $db, Scheduler $scheduler) {
    $db->pooled(max: 3);
    $db->insert('first');
    $db->admin->exec('CREATE SCHEMA ' . ($tenant = uniqueName()));
    $db->admin->exec("CREATE TABLE {$tenant}.{$db->table} AS SELECT 'second' AS name");
    $db->onEach(3);
    $prepare = fn () => $db->connection->prepare("SELECT CONCAT(name, '1' || '0') FROM {$db->table}");
    $read = fn ($statement) => fn () => [$statement->execute(), $db->rows($statement)[0]][1];
    $statements = [$prepare()];
    $db->run("USE {$tenant}");
    $statements[] = $prepare();
    $db->run("SET sql_mode = 'PIPES_AS_CONCAT'");
    $statements[] = $prepare();
    show('in a task', array_map(fn ($it) => besideOriginal($db, $read($it)), $statements));
    $inTransaction = fn ($it) => $db->onSibling(fn () => [$db->begin(), outcome($read($it)), $db->connection->commit()][1]);
    show('that cannot use its connection', array_map($inTransaction, $statements));
    $seen = $scheduler->spawn(fn () => [$db->run('USE test'), outcome($read($statements[2]))][1])->await();
    show('that has another database', in_array($seen, ['"second10"', 'throws Error'], true) ?: $seen);
    $db->admin->exec("DROP SCHEMA {$tenant}");
}, ['mysql native', 'mysqli']);

section('a statement that is older than the pool');
forEachClient(function (Database $db) {
    $db->connection = $db->connect();
    $db->insert('first');
    $db->admin->exec('CREATE SCHEMA ' . ($tenant = uniqueName()));
    $db->admin->exec("CREATE TABLE {$tenant}.{$db->table} AS SELECT 'second' AS name");
    $db->run("USE {$tenant}");
    $statement = $db->connection->prepare("SELECT name FROM {$db->table}");
    $db->run('USE test');
    $db->pool = Scheduler\Pool::behind($db->connection, $db->connect(...), 3);
    $db->onEach(3);
    $read = fn () => [$statement->execute(), $db->rows($statement)[0]][1];
    show('in a task', besideOriginal($db, $read));
    show('that cannot use its connection', $db->onSibling(fn () => [$db->begin(), outcome($read), $db->connection->commit()][1]));
    $db->admin->exec("DROP SCHEMA {$tenant}");
}, ['mysql native', 'mysqli']);

section('binding');
forEachClient(function (Database $db) {
    $db->pooled(max: 2);
    $db->onEach(2);
    $statement = $db->connection->prepare("SELECT CAST(? AS CHAR(1)) UNION ALL SELECT 'b'");
    $statement->execute(['a']);
    $isPdo = $statement instanceof PDOStatement;
    $isPdo || [$statement->store_result(), $statement->bind_result($column)];
    $next = function () use ($statement, $isPdo, &$column) {
        return $isPdo ? $statement->fetchColumn() : ($statement->fetch() ? $column : null);
    };
    show('keeps the rows', [$next(), ...besideOriginal($db, function () use ($db, $statement, $isPdo, $next) {
        $value = 'z';
        $isPdo ? $statement->bindParam(1, $value) : $statement->bind_param('s', $value);
        return [$next(), $statement->execute(), $db->rows($statement)];
    })]);
});

section('an attribute');
forEachClient(function (Database $db, Scheduler $scheduler) {
    $db->pooled(max: 3);
    foreach (['outside tasks' => fn ($job) => $job(), 'in a task' => fn ($job) => $scheduler->spawn($job)->await()] as $where => $run) {
        $db->connection->setAttribute(PDO::ATTR_STRINGIFY_FETCHES, false);
        $statements = $db->together(array_fill(0, 3, fn () => $db->connection->query($db->meetingSql('id'))));
        show("set before the fetch, {$where}", $run(function () use ($db, $statements) {
            $db->connection->setAttribute(PDO::ATTR_STRINGIFY_FETCHES, true);
            return array_map(fn ($it) => iterator_to_array($it)[0][0], $statements);
        }));
    }

    $db->admin->query($db->isMysql ? "SELECT GET_LOCK('{$db->table}', 0)" : 'SELECT pg_advisory_lock(14)');
    $isSilent = new Scheduler\Deferred();
    $other = $scheduler->spawn(fn () => [
        fails(fn () => [$isSilent->await(), $db->run('SELECT nothing')]),
        $db->admin->query($db->isMysql ? "SELECT RELEASE_LOCK('{$db->table}')" : 'SELECT pg_advisory_unlock(14)'),
    ][0]);
    $scheduler->shield(function () use ($db, $isSilent) {
        $db->connection->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_SILENT);
        $isSilent->resolve(null);
        $db->run($db->isMysql ? "DO GET_LOCK('{$db->table}', 20)" : 'SELECT pg_advisory_xact_lock(14)');
        $db->connection->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_EXCEPTION);
    });
    show('set outside tasks for one query, and a task still throws', $other->await());
}, ['mysql native', 'pgsql']);
?>
--EXPECT--
-- MySQL parses a statement once
in a task: ["first1", "second1", "second10"]
that cannot use its connection: ["throws Error", "throws Error", "\"second10\""]
that has another database: true
-- a statement that is older than the pool
in a task: "second"
that cannot use its connection: "throws Error"
-- binding
keeps the rows: ["a", "b", true, ["z", "b"]]
-- an attribute
set before the fetch, outside tasks: ["1", "1", "1"]
set before the fetch, in a task: ["1", "1", "1"]
set outside tasks for one query, and a task still throws: true
