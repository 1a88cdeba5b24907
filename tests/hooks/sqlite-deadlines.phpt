--TEST--
A deadline interrupts a long SQLite statement, and never leaves half a transaction
--EXTENSIONS--
pdo_sqlite
sqlite3
--INI--
error_reporting=E_ALL & ~E_DEPRECATED
--FILE--
<?php
require __DIR__ . '/support/sqlite.php';

$scheduler = new Scheduler();
$cut = fn (Closure $call) => outcome(fn () => $scheduler->timeout(0.01, $call));
$count = 'SELECT count(*) FROM (' . ENDLESS_ROWS . ')';
$fill = "INSERT INTO t {$count}";
foreach (sqliteOpeners() as $name => $open) {
    section($name);
    $database = $open($path = sqliteFile());
    $committed = fn () => sqliteRows($open($path));
    show('a query', $cut(fn () => sqliteValue($database, $count)));
    attempt('the deadline of a group', fn () => $scheduler->all([fn () => sqliteValue($database, $count)], 0.01));
    show('beneath a function that cannot park', $cut(fn () => beneathUnsafeFrame(fn () => sqliteValue($database, $count))));
    show('a write', [$cut(fn () => $database->exec($fill)), $committed()]);
    $result = $cut(fn () => $database->exec("BEGIN; INSERT INTO t VALUES ('half'); {$count}; COMMIT"));
    $database->exec("INSERT INTO t VALUES ('next')");
    show('a script that began a transaction', [$result, $committed()]);
    $long = 'SELECT count(*) FROM (' . ENDLESS_ROWS . ' LIMIT 20000)';
    $counted = null;
    $cut(function () use ($scheduler, $database, $long, &$counted) {
        $counted = $scheduler->shield(function () use ($database, $long) {
            usleep(20_000);

            return sqliteValue($database, $long);
        });
    });
    show('shielded', $counted);

    $transact = fn (string $verb) => $database instanceof PDO
        ? $database->{$verb === 'BEGIN' ? 'beginTransaction' : $verb}()
        : $database->exec($verb);
    $results = $scheduler->all([
        function () use ($database, $transact, $cut, $count, $scheduler) {
            $transact('BEGIN');
            $database->exec("INSERT INTO t VALUES ('kept')");
            $result = $cut(fn () => sqliteValue($database, $count));
            letTasksPark($scheduler);
            $transact('COMMIT');

            return $result;
        },
        fn () => $database->exec("INSERT INTO t VALUES ('outsider')") ? $committed() : false,
    ]);
    show('a query in a transaction', $results);

    inTask(function () use ($database, $transact, $cut, $fill) {
        $transact('BEGIN');
        $database->exec("INSERT INTO t VALUES ('undone'); SAVEPOINT inner_part");
        show('a write in a transaction', $cut(fn () => $database->exec($fill)));
        $database->exec('ROLLBACK TO SAVEPOINT inner_part');
        $refused = [
            fn () => $database->exec("INSERT INTO t VALUES ('alone')"),
            fn () => $database->prepare("INSERT INTO t VALUES ('alone')")->execute(),
            fn () => $transact('COMMIT'),
        ];
        foreach ($refused as $call) {
            showMentions('refused', thrownBy($call)->getMessage(), 'SQLite undid this transaction');
        }
        show('rolled back', $transact('ROLLBACK'));
        $database->exec("INSERT INTO t VALUES ('again')");
    });
    $log = logOf(fn () => inTask(fn () => [$transact('BEGIN'), $cut(fn () => $database->exec($fill))]));
    showMentions('its task ends there', $log, 'ended inside a transaction');
    $database->exec("INSERT INTO t VALUES ('last')");
    show('in the end', $committed());

    $define = fn (string $kind, Closure $callback) => $database->{$database instanceof PDO ? "sqliteCreate{$kind}" : "create{$kind}"}('own', $callback);
    $define('Function', fn (int $number) => $number);
    $define('Collation', strcmp(...));
    show('with a function', $cut(fn () => sqliteValue($database, 'SELECT max(own(i)) FROM (' . ENDLESS_ROWS . ')')));
    show('with a collation', $cut(fn () => sqliteValue($database, "SELECT max((i || '') COLLATE own) FROM (" . ENDLESS_ROWS . ')')));
}
?>
--EXPECT--
-- PDO
a query: "throws TimeoutException"
the deadline of a group: throws TimeoutException
beneath a function that cannot park: "throws TimeoutException"
a write: ["throws TimeoutException", "first"]
a script that began a transaction: ["throws TimeoutException", "first,next"]
shielded: 20000
a query in a transaction: ["throws TimeoutException", "first,next,kept,outsider"]
a write in a transaction: "throws TimeoutException"
refused: complete
refused: complete
refused: complete
rolled back: true
its task ends there: complete
in the end: "first,next,kept,outsider,again,last"
with a function: "throws TimeoutException"
with a collation: "throws TimeoutException"
-- SQLite3
a query: "throws TimeoutException"
the deadline of a group: throws TimeoutException
beneath a function that cannot park: "throws TimeoutException"
a write: ["throws TimeoutException", "first"]
a script that began a transaction: ["throws TimeoutException", "first,next"]
shielded: 20000
a query in a transaction: ["throws TimeoutException", "first,next,kept,outsider"]
a write in a transaction: "throws TimeoutException"
refused: complete
refused: complete
refused: complete
rolled back: true
its task ends there: complete
in the end: "first,next,kept,outsider,again,last"
with a function: "throws TimeoutException"
with a collation: "throws TimeoutException"
