--TEST--
SQLite's wait for a locked file parks only its task
--EXTENSIONS--
pcntl
pdo_sqlite
sqlite3
--FILE--
<?php
require __DIR__ . '/support/sqlite.php';

$reading = fn (Closure $open, Closure $read, ?Closure $close = null) => new BlockingCall(
    latch: fn () => new SqliteLatch(),
    client: fn (SqliteLatch $latch) => $open($latch->path),
    call: function (object $database, SqliteLatch $latch, string $token) use ($read) {
        $latch->arrive();

        return $read($database, $token);
    },
    close: $close,
    shared: true,
);
['PDO' => $pdo, 'SQLite3' => $sqlite3] = sqliteOpeners();
$calls = [
    'PDO::query' => $reading($pdo, fn (PDO $database, string $token) => sqliteValue($database, "SELECT '{$token}' FROM t")),
    'SQLite3Stmt::execute' => $reading($sqlite3, function (SQLite3 $database, string $token) {
        $statement = $database->prepare('SELECT ? FROM t');
        $statement->bindValue(1, $token);

        return $statement->execute()->fetchArray()[0];
    }, fn (SQLite3 $database) => $database->close()),
];
showEndings($calls);
showContract($calls);

$scheduler = new Scheduler();
$parked = function (Closure $call) use ($scheduler) {
    $task = $scheduler->spawn($call);
    letTasksPark($scheduler);

    return $task->isDone() ? throw new Failure('it did not wait: ' . resultOf($task)) : $task;
};
foreach (sqliteOpeners() as $name => $open) {
    section($name);
    [$path, $go] = [sqliteFile(), new Scheduler\Deferred()];
    [$first, $second] = [$open($path), $open($path)];
    $holder = $parked(fn () => [$first->exec("BEGIN IMMEDIATE; INSERT INTO t VALUES ('holder')"), $go->await(), $first->exec('COMMIT')]);
    $waiter = $parked(fn () => $second->exec("INSERT INTO t VALUES ('waiter')"));
    $go->resolve(null);
    array_map(resultOf(...), [$holder, $waiter]);
    show('another task has the lock', sqliteRows($first));

    foreach (['a journal' => 'BEGIN IMMEDIATE', 'WAL' => 'PRAGMA journal_mode = WAL; BEGIN IMMEDIATE'] as $mode => $lock) {
        $latch = new SqliteLatch($lock);
        $database = $open($latch->path);
        $statement = $database->prepare("INSERT INTO t VALUES ('cancelled')");
        $writer = $parked($statement->execute(...));
        $writer->cancel();
        $latch->open();
        $result = resultOf($writer);
        $database->exec("INSERT INTO t VALUES ('next')");
        show("cancelled as the lock comes free, with {$mode}", [$result, sqliteRows($open($latch->path))]);
    }

    $latch = new SqliteLatch('BEGIN; SELECT * FROM t');
    $database = $open($latch->path);
    $cut = inTask(function () use ($database, $scheduler, $latch) {
        $database->exec('BEGIN');
        $database->exec("INSERT INTO t VALUES ('kept')");
        $cut = outcome(fn () => $scheduler->timeout(0.01, fn () => $database->exec('COMMIT')));
        $latch->open();
        $database->exec('COMMIT');

        return $cut;
    });
    show('a cut commit can be repeated', [$cut, sqliteRows($open($latch->path))]);

    $latch = new SqliteLatch();
    $database = $open($latch->path);
    $database->exec('PRAGMA busy_timeout = 2147483647');
    attempt('the longest timeout', fn () => $scheduler->timeout(0.01, fn () => sqliteRows($database)));
    show('it stays', sqliteValue($database, 'PRAGMA busy_timeout'));

    $latch = new SqliteLatch('BEGIN IMMEDIATE');
    $database = $open($latch->path);
    $statement = $database->prepare('INSERT INTO t VALUES (?)');
    $text = str_repeat('bound', 2);
    $statement->bindParam(1, $text);
    $writer = $parked($statement->execute(...));
    $text = null;
    $filler = str_repeat('other', 2);
    $latch->open();
    $writer->await(PATIENCE);
    show('a bound variable changes meanwhile', sqliteRows($database));

    $latch = new SqliteLatch();
    $database = $open($latch->path);
    $database->exec('PRAGMA busy_timeout = 5');
    showParity([
        'locked' => fn () => sqliteRows($database),
        'an error' => fn () => $open(':memory:')->exec('NONSENSE'),
        'a long query' => fn () => sqliteValue($open(':memory:'), 'SELECT sum(i) FROM (' . ENDLESS_ROWS . ' LIMIT 5000)'),
    ]);
}

section('where parking is not safe, the deadline still holds');
$blocks = function (Closure $call) use ($scheduler) {
    $caller = $scheduler->spawn(fn () => $scheduler->timeout(0.02, $call));
    $witness = $scheduler->spawn($caller->isDone(...));

    return [resultOf($caller), $witness->await() ? 'blocked' : 'parked'];
};
$latch = new SqliteLatch('BEGIN IMMEDIATE');
$database = openSqlite3($latch->path);
$write = fn () => $database->exec("INSERT INTO t VALUES ('never')");
$writer = $parked($write);
$writer->cancel();
show('usually it parks', resultOf($writer));
$outer = openSqlite3(':memory:');
$outer->createFunction('nested', $write);
show('in a function', $blocks(fn () => $outer->querySingle('SELECT nested()')));
$blob = $database->openBlob('t', 'v', 1);
$database->exec("ATTACH '" . ($other = new SqliteLatch('BEGIN IMMEDIATE'))->path . "' AS other");
show('beside an open blob', $blocks(fn () => $database->exec("INSERT INTO other.t VALUES ('never')")));
fclose($blob);
$shared = new PDO("sqlite:file:{$latch->path}?cache=shared");
show('with a shared cache', $blocks(fn () => $shared->exec("INSERT INTO t VALUES ('never')")));
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
PDO::query: overlap cancel deadline share queue
SQLite3Stmt::execute: overlap cancel deadline close share queue
-- PDO
another task has the lock: "first,holder,waiter"
cancelled as the lock comes free, with a journal: ["throws CancelledError", "first,next"]
cancelled as the lock comes free, with WAL: ["throws CancelledError", "first,next"]
a cut commit can be repeated: ["throws TimeoutException", "first,kept"]
the longest timeout: throws TimeoutException
it stays: 2147483647
a bound variable changes meanwhile: "first,boundbound"
same as in plain PHP: 3 of 3
-- SQLite3
another task has the lock: "first,holder,waiter"
cancelled as the lock comes free, with a journal: ["throws CancelledError", "first,next"]
cancelled as the lock comes free, with WAL: ["throws CancelledError", "first,next"]
a cut commit can be repeated: ["throws TimeoutException", "first,kept"]
the longest timeout: throws TimeoutException
it stays: 2147483647
a bound variable changes meanwhile: "first,boundbound"
same as in plain PHP: 3 of 3
-- where parking is not safe, the deadline still holds
usually it parks: "throws CancelledError"
in a function: ["throws TimeoutException", "blocked"]
beside an open blob: ["throws TimeoutException", "blocked"]
with a shared cache: ["throws TimeoutException", "blocked"]
