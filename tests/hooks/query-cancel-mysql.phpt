--TEST--
A cancelled MySQL query stops on the server, and its connection keeps its session and statements
--EXTENSIONS--
mysqli
pdo_mysql
openssl
--INI--
mysqli.allow_local_infile=1
--FILE--
<?php
require __DIR__ . '/support/cancels.php';

waitForConfirmation();
set_error_handler(fn ($level, $message) => print "warning: {$message}\n");
$pdo = fn (array $options = []) => new SqlClient('mysql', connectPdo('mysql', $options));
$mysqli = fn () => SqlClient::connect('mysqli');
$query = fn ($link, $sql) => $link->query($sql);
$execute = fn ($link, $sql) => $link->prepare($sql)->execute();
[$native, $unbuffered] = [[PDO::ATTR_EMULATE_PREPARES => false], [mysqlAttribute('USE_BUFFERED_QUERY') => false]];

section('PDO');
foreach (['emulated' => [], 'native' => $native, 'unbuffered' => $unbuffered, 'native, unbuffered' => $native + $unbuffered] as $name => $options) {
    showCancel("{$name} query", $pdo($options), $query);
    showCancel("{$name} execute", $pdo($options), $execute);
}
showCancel('exec', $pdo(), fn ($link, $sql) => $link->exec("DO 1; DO ({$sql}); DO 2"));
showCancel('the first of several results', $pdo(), fn ($link, $sql) => $link->query("{$sql}; SELECT 2"));
showCancel('warnings', $pdo([PDO::ATTR_ERRMODE => PDO::ERRMODE_WARNING]), $query);
showCancel('silent', $pdo([PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT] + $native), $execute);
showCancel('persistent', $pdo([PDO::ATTR_PERSISTENT => true]), $query);
showCancel('compressed', $pdo([mysqlAttribute('COMPRESS') => true]), $query);
showCancel('TLS', new SqlClient('mysql', connectSecurePdo('mysql')), $query);
$dsn = 'mysql:host=127.0.0.1;port=' . databasePort('mysql');
showCancel('subclass', new SqlClient('mysql', new class($dsn, 'test', 'test') extends PDO {}), $query);
showCancel('PDO::connect', new SqlClient('mysql', PHP_VERSION_ID < 80400 ? new PDO($dsn, 'test', 'test') : PDO::connect($dsn, 'test', 'test')), $query);

section('mysqli');
showCancel('query', $mysqli(), $query);
showCancel('unbuffered', $mysqli(), fn ($link, $sql) => $link->query($sql, MYSQLI_USE_RESULT));
showCancel('real_query', $mysqli(), fn ($link, $sql) => mysqli_real_query($link, $sql));
showCancel('multi_query', $mysqli(), fn ($link, $sql) => $link->multi_query("{$sql}; SELECT 2"));
showCancel('execute', $mysqli(), $execute);
showCancel('execute_query', $mysqli(), fn ($link, $sql) => $link->execute_query($sql));
showCancel('asynchronous', $mysqli(), fn ($link, $sql) => [$link->query($sql, MYSQLI_ASYNC), $link->reap_async_query()]);
showCancel('persistent', SqlClient::connect('mysqli', persistent: true), $query);
showCancel('persistent again', SqlClient::connect('mysqli', persistent: true), $query);
showCancel('TLS', new SqlClient('mysql', connectSecureMysqli()), $query);
showCancel('subclass', new SqlClient('mysql', new class('127.0.0.1', 'test', 'test', 'test', databasePort('mysql')) extends mysqli {}), $query);
foreach (['silent' => MYSQLI_REPORT_OFF, 'warnings' => MYSQLI_REPORT_ERROR, 'exceptions' => MYSQLI_REPORT_ERROR | MYSQLI_REPORT_STRICT] as $name => $mode) {
    mysqli_report($mode);
    showCancel($name, $mysqli(), $execute);
}

section('other logins');
[$admin, $user] = [$mysqli(), uniqueName()];
$admin->run("CREATE USER {$user}@'127.0.0.1' IDENTIFIED BY 'another password', {$user}@localhost");
$watch = fn ($link) => new SqlClient('mysql', $link);
showCancel('Unix socket, no password', $watch(new mysqli('localhost', $user, '', '', 0, $admin->column('SELECT @@socket')[0])), $query);
($changed = $mysqli())->link->change_user($user, 'another password', '');
showCancel('change_user', $changed, $query);
$changed->link->change_user($user, 'another password', '');
$latch = $changed->latch();
show('as its first query', [cancelHeld($latch, fn () => $changed->run($latch->query('1'))), ...$changed->column('SELECT 1')]);

section('the session');
foreach (['PDO' => $pdo($native), 'mysqli' => $mysqli()] as $name => $db) {
    $db->run("SET @tenant = 'kept'");
    $db->run("CREATE TEMPORARY TABLE scratch SELECT 'kept' a");
    $latch = $db->latch();
    $statement = $db->link->prepare($latch->query('CONCAT_WS(" ", ?, @tenant)'));
    $stops = [cancelHeld($latch, fn () => $statement->execute(['one'])), cancelHeld($latch, fn () => $statement->execute(['two']))];
    $latch->open();
    $statement->execute(['three']);
    show($name, [...$stops, $statement instanceof PDOStatement ? $statement->fetchColumn() : $statement->get_result()->fetch_column(), ...$db->column("SELECT a FROM scratch")]);
}

section('LOAD DATA that waits for its table');
[$db, $scheduler] = [$mysqli(), new Scheduler()];
[$id, $table] = [$db->id(), $db->newTable()];
$admin->run("LOCK TABLES {$table} WRITE");
$task = $scheduler->spawn(fn () => $db->run("LOAD DATA LOCAL INFILE '" . temporaryFile("a\nb\n") . "' INTO TABLE {$table} (name)"));
runUntil($scheduler, 'it waits', fn () => $admin->column("SELECT 1 FROM information_schema.processlist WHERE id = {$id} AND state LIKE 'Waiting%'") !== []);
$task->cancel();
echo resultOf($task), ', ', fateOf($db, $id), "\n";
$admin->run('UNLOCK TABLES');
show('rows', $admin->names($table));
?>
--EXPECT--
-- PDO
emulated query: stopped, kept
emulated execute: stopped, kept
native query: stopped, kept
native execute: stopped, kept
unbuffered query: stopped, kept
unbuffered execute: stopped, kept
native, unbuffered query: stopped, kept
native, unbuffered execute: stopped, kept
exec: stopped, kept
the first of several results: stopped, kept
warnings: stopped, kept
silent: stopped, kept
persistent: stopped, kept
compressed: stopped, kept
TLS: stopped, kept
subclass: stopped, kept
PDO::connect: stopped, kept
-- mysqli
query: stopped, kept
unbuffered: stopped, kept
real_query: stopped, kept
multi_query: stopped, kept
execute: stopped, kept
execute_query: stopped, kept
asynchronous: stopped, kept
persistent: stopped, kept
persistent again: stopped, kept
TLS: stopped, kept
subclass: stopped, kept
silent: stopped, kept
warnings: stopped, kept
exceptions: stopped, kept
-- other logins
Unix socket, no password: stopped, kept
change_user: stopped, kept
as its first query: ["stopped", "1"]
-- the session
PDO: ["stopped", "stopped", "three kept", "kept"]
mysqli: ["stopped", "stopped", "three kept", "kept"]
-- LOAD DATA that waits for its table
throws CancelledError, kept
rows: []
