--TEST--
Tasks that share an SQLite3 object each see their own outcome and transaction
--EXTENSIONS--
pdo_sqlite
sqlite3
--FILE--
<?php
require __DIR__ . '/support/sqlite.php';

$scheduler = new Scheduler();
$database = openSqlite3(sqliteFile());
$outcome = fn () => [$database->lastInsertRowID(), $database->changes(), $database->lastErrorCode(), $database->lastErrorMsg()];
$later = fn (string ...$statements) => function () use ($database, $statements, $scheduler, $outcome) {
    array_map(fn (string $sql) => outcome(fn () => $database->exec($sql)), $statements);
    $scheduler->yield();
    $first = $outcome();
    $scheduler->yield();

    return $first === $outcome() ? $first : 'changed';
};
show('outcomes', $scheduler->all([
    $later("INSERT INTO t VALUES ('a'), ('b')"),
    $later("INSERT INTO t VALUES ('c')", 'NONSENSE'),
    $later("INSERT INTO t VALUES ('d'), ('e'), ('f')"),
]));

$database->exec('DELETE FROM t');
$insert = fn (string $text) => fn () => $database->exec("INSERT INTO t VALUES ('{$text}')");
$scheduler->all([
    fn () => [$database->exec('BEGIN'), $scheduler->all([$insert('child')]), letTasksPark($scheduler), $database->exec('ROLLBACK')],
    $insert('outsider'),
]);
show('a rollback takes the work of children only', sqliteRows($database));

section('while a call waits for the lock');
$latch = new SqliteLatch('BEGIN IMMEDIATE');
$database = openSqlite3($latch->path);
$statement = $database->prepare('INSERT INTO t VALUES (?)');
$unread = $database->query('SELECT 1 UNION SELECT 2');
$unread->fetchArray();
$watched = WeakReference::create($unread);
$tasks = array_map(fn (string $text) => $scheduler->spawn(function () use ($statement, $text) {
    foreach ([1, 2] as $number) {
        $statement->bindValue(1, "{$text}{$number}");
        $statement->execute();
    }
}), ['a', 'b']);
letTasksPark($scheduler);
unset($unread);
show('a dropped result is kept', $watched->get() !== null);
$latch->open();
array_map(resultOf(...), $tasks);
show('and freed afterwards', $watched->get() === null);
show('one statement for all', sqliteRows($database));

section('a stream as a parameter');
[$near, $far] = blockingPair();
$statement->bindValue(1, $near, SQLITE3_BLOB);
fwrite($far, 'half');
$writer = $scheduler->spawn($statement->execute(...));
letTasksPark($scheduler);
$closer = $scheduler->spawn(fn () => fclose($near));
show('closed by another task', [resultOf($writer), resultOf($closer), sqliteRows($database)]);

section('a backup');
$latch = new SqliteLatch();
[$source, $copy] = [openSqlite3($latch->path), openSqlite3(':memory:')];
$tasks = [$scheduler->spawn(fn () => $source->backup($copy)), $scheduler->spawn(fn () => sqliteRows($copy))];
letTasksPark($scheduler);
$latch->open();
show('keeps its destination', array_map(resultOf(...), $tasks));
?>
--EXPECT--
outcomes: [[3, 2, 0, "not an error"], [4, 1, 1, "near \"NONSENSE\": syntax error"], [7, 3, 0, "not an error"]]
a rollback takes the work of children only: "outsider"
-- while a call waits for the lock
a dropped result is kept: true
and freed afterwards: true
one statement for all: "first,a1,a2,b1,b2"
-- a stream as a parameter
closed by another task: ["throws ClosedException", "true", "first,a1,a2,b1,b2"]
-- a backup
keeps its destination: ["true", "\"first\""]
