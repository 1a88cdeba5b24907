--TEST--
A cancelled PostgreSQL query stops on the server, also over TLS and through PgBouncer, and its connection is kept
--EXTENSIONS--
pcntl
pdo_pgsql
pgsql
posix
--FILE--
<?php
require __DIR__ . '/support/cancels.php';

waitForConfirmation();
set_error_handler(fn ($level, $message) => $level === E_DEPRECATED || print "warning: {$message}\n");
$pdo = fn (array $options = []) => new SqlClient('pgsql', connectPdo('pgsql', $options));
$pgsql = fn () => SqlClient::connect('pgsql');
$query = fn ($link, $sql) => $link->query($sql);
$execute = fn ($link, $sql) => $link->prepare($sql)->execute();

section('PDO');
showCancel('query', $pdo(), $query);
showCancel('native', $pdo(), $execute);
showCancel('emulated', $pdo([PDO::ATTR_EMULATE_PREPARES => true]), $execute);
showCancel('row by row', $pdo([PDO::ATTR_PREFETCH => 0]), $execute);
showCancel('cursor', $pdo(), fn ($link, $sql) => $link->prepare($sql, [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL])->execute());
showCancel('several statements', $pdo(), fn ($link, $sql) => $link->exec("SELECT 1; {$sql}; SELECT 2"));
showCancel('COPY TO', $pdo(), fn ($link, $sql) => $link->pgsqlCopyToArray("({$sql})"));
showCancel('warnings', $pdo([PDO::ATTR_ERRMODE => PDO::ERRMODE_WARNING]), $query);
showCancel('silent', $pdo([PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT]), $execute);
showCancel('persistent', $pdo([PDO::ATTR_PERSISTENT => true]), $query);
$dsn = 'pgsql:' . pgsqlSettings();
showCancel('subclass', new SqlClient('pgsql', new class($dsn) extends PDO {}), $query);
showCancel('PDO::connect', new SqlClient('pgsql', PHP_VERSION_ID < 80400 ? new PDO($dsn) : PDO::connect($dsn)), $query);

section('pgsql');
showCancel('pg_query', $pgsql(), pg_query(...));
showCancel('pg_query_params', $pgsql(), fn ($link, $sql) => pg_query_params($link, $sql, []));
showCancel('pg_execute', $pgsql(), fn ($link, $sql) => [pg_prepare($link, 'a', $sql), pg_execute($link, 'a', [])]);
showCancel('pg_get_result', $pgsql(), fn ($link, $sql) => [pg_send_query($link, "{$sql}; SELECT 2"), pg_get_result($link)]);
showCancel('persistent', SqlClient::connect('pgsql', persistent: true), pg_query(...));

section('the session');
$db = $pdo();
$db->run("SET application_name = 'kept'");
$db->run("CREATE TEMPORARY TABLE scratch AS SELECT 'kept' a");
$latch = $db->latch();
$statement = $db->link->prepare($latch->query("concat_ws(' ', ?::text, current_setting('application_name'), (SELECT a FROM scratch))"));
$stops = [cancelHeld($latch, fn () => $statement->execute(['one'])), cancelHeld($latch, fn () => $statement->execute(['two']))];
$latch->open();
$statement->execute(['three']);
show('PDO', [...$stops, $statement->fetchColumn()]);

section('COPY FROM, held by a trigger once its rows are sent');
$copy = fn ($link, $table) => $link instanceof PDO ? $link->pgsqlCopyFromArray($table, ["1\ta"]) : pg_copy_from($link, $table, ["1\ta"]);
foreach (['PDO' => $pdo(), 'pgsql' => $pgsql()] as $name => $db) {
    $table = $db->newTable();
    showCancel($name, $db, function ($link, $sql) use ($db, $table, $copy) {
        $db->run("CREATE FUNCTION {$table}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM (" . strtr($sql, ["'" => "''"]) . "); RETURN NULL; END'");
        $db->run("CREATE TRIGGER hold AFTER INSERT ON {$table} EXECUTE FUNCTION {$table}()");
        $copy($link, $table);
    });
    show('rows', $db->names($table));
}

section('PgBouncer');
// With one connection to the server, a request that came late would hit the other client.
$settings = str_replace('dbname=test', 'dbname=single', pgsqlSettings('pgbouncer'));
$other = new SqlClient('pgsql', pg_connect($settings, PGSQL_CONNECT_FORCE_NEW));
showCancel('PDO', new SqlClient('pgsql', new PDO("pgsql:{$settings}", options: [PDO::ATTR_EMULATE_PREPARES => true])), $query);
showCancel('pgsql', new SqlClient('pgsql', pg_connect($settings, PGSQL_CONNECT_FORCE_NEW)), pg_query(...));
show('another client', $other->column("SELECT 'untouched' FROM pg_sleep(0.02)"));
showCancel('in a transaction', new SqlClient('pgsql', pg_connect(pgsqlSettings('pgbouncer'), PGSQL_CONNECT_FORCE_NEW)), fn ($link, $sql) => [pg_query($link, 'BEGIN'), pg_query($link, $sql)]);

section('between the prepare and the execute of one call');
[$pdo, $scheduler] = [connectPdo('pgsql'), new Scheduler()];
[$backend, $statement] = [$pdo->query('SELECT pg_backend_pid()')->fetchColumn(), $pdo->prepare('SELECT 1')];
// A stopped server answers the prepare only once the task has been cancelled.
posix_kill($backend, SIGSTOP);
$task = $scheduler->spawn($statement->execute(...));
$scheduler->sleep(0.001);
$task->cancel();
$scheduler->yield();
posix_kill($backend, SIGCONT);
show('held back', [resultOf($task), $statement->errorInfo()[2]]);

section('TLS');
putenv('TEST_PGSQL_PORT=' . databasePort('pgsql_tls'));
showCancel('verified', new SqlClient('pgsql', connectSecurePdo('pgsql_tls')), $query);
showCancel('preferred', $pgsql(), pg_query(...));
?>
--EXPECT--
-- PDO
query: stopped, kept
native: stopped, kept
emulated: stopped, kept
row by row: stopped, kept
cursor: stopped, kept
several statements: stopped, kept
COPY TO: stopped, kept
warnings: stopped, kept
silent: stopped, kept
persistent: stopped, kept
subclass: stopped, kept
PDO::connect: stopped, kept
-- pgsql
pg_query: stopped, kept
pg_query_params: stopped, kept
pg_execute: stopped, kept
pg_get_result: stopped, kept
persistent: stopped, kept
-- the session
PDO: ["stopped", "stopped", "three kept kept"]
-- COPY FROM, held by a trigger once its rows are sent
PDO: stopped, kept
rows: []
pgsql: stopped, kept
rows: []
-- PgBouncer
PDO: stopped, kept
pgsql: stopped, kept
another client: ["untouched"]
in a transaction: stopped, closed
-- between the prepare and the execute of one call
held back: ["throws CancelledError", "canceling statement due to user request"]
-- TLS
verified: stopped, kept
preferred: stopped, kept
