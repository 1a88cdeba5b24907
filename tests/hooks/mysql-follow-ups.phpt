--TEST--
What a MySQL request leaves behind reaches its own caller, or nobody
--EXTENSIONS--
mysqli
openssl
pdo_mysql
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$scheduler = new Scheduler();
$whileAStatementIsDropped = function (PDO|mysqli $link, Closure $request) use ($scheduler): string {
    $statement = $link->prepare('SELECT 1');
    $latch = new MysqlLatch();
    runUntilHeld($scheduler, $latch, $task = $scheduler->spawn(fn () => $request($latch->query('1'))));
    $statement = null;
    $latch->open();

    return resultOf($task);
};
$mysqli = connectMysqli();
$mysqli->query('CREATE TEMPORARY TABLE t (id SERIAL, v INT)');
echo $whileAStatementIsDropped($mysqli, fn (string $sql) => [$mysqli->query("INSERT INTO t (v) {$sql}"), $mysqli->affected_rows]), "\n";
$pdo = connectPdo('mysql');
echo $whileAStatementIsDropped($pdo, function (string $sql) use ($pdo) {
    $statement = $pdo->query("{$sql}; SELECT 'second'");

    return [$statement->nextRowset(), $statement->fetchColumn()];
}), "\n";

section('an insert id that was overtaken');
$pdo->exec('CREATE TEMPORARY TABLE t (id SERIAL)');
$insert = fn () => $pdo->exec('INSERT INTO t () VALUES ()');
attempt('after a wait', fn () => inTask(fn () => [$insert(), inTask($insert), $pdo->lastInsertId()]));
attempt('after a wait that nobody used', fn () => inTask(fn () => [$insert(), usleep(1), $pdo->lastInsertId()][2]));
attempt("a child's", fn () => inTask(fn () => [inTask($insert), $pdo->lastInsertId()][1]));

section('an attribute that is set for one query');
$columnName = fn () => key($pdo->query('SELECT 1 AS name')->fetch(PDO::FETCH_ASSOC));
show('names', $scheduler->all([
    fn () => [$columnName(), $pdo->setAttribute(PDO::ATTR_CASE, PDO::CASE_UPPER), $columnName(), $pdo->setAttribute(PDO::ATTR_CASE, PDO::CASE_NATURAL)][2],
    fn () => [$columnName(), $columnName(), $columnName()],
]));

section('a connection that a task is done with is no part of a cycle');
$other = connectPdo('mysql');
$latch = new MysqlLatch();
runUntilHeld($scheduler, $latch, $first = $scheduler->spawn(fn () => [$pdo->query($latch->query('1')), $other->query('SELECT 1')] ? 'first' : ''));
$second = $scheduler->spawn(fn () => $other->beginTransaction() && $pdo->query('SELECT 1') && $other->commit());
runUntil($scheduler, 'both wait', fn () => str_contains(Scheduler::dump(), 'its turn on a connection'));
$latch->open();
echo resultOf($first), ' ', resultOf($second), "\n";

section('a persistent connection that a cancellation has killed is freed');
$descriptors = [];
$latch = new MysqlLatch();
foreach (range(1, 4) as $round) {
    $kept = connectPdo('mysql', [PDO::ATTR_PERSISTENT => true]);
    outcome(fn () => $scheduler->timeout(0.001, fn () => $kept->query($latch->query('1'))));
    $kept = null;
    gc_collect_cycles();
    $descriptors[] = count(scandir('/proc/self/fd'));
}
show('counts of descriptors', count(array_unique($descriptors)));
?>
--EXPECT--
[true, 1]
[true, "second"]
-- an insert id that was overtaken
after a wait: [1, 1, "1"]
after a wait that nobody used: "3"
a child's: "4"
-- an attribute that is set for one query
names: ["NAME", ["name", "name", "name"]]
-- a connection that a task is done with is no part of a cycle
"first" true
-- a persistent connection that a cancellation has killed is freed
counts of descriptors: 1
