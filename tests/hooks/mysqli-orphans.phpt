--TEST--
A mysqli statement that outlives its persistent link does not disturb the link's next connect, nor a result a fetch
--EXTENSIONS--
mysqli
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$scheduler = new Scheduler();
$connect = fn () => connectMysqli('p:127.0.0.1');
$id = $connect()->thread_id;
$reuses = fn (mysqli $link) => $link->query('SELECT CONNECTION_ID()')->fetch_column() == $id;
$orphan = fn (string $sql = 'SELECT 1') => $connect()->prepare($sql);

$statement = $orphan();
show('freed during the connect', $scheduler->all([fn () => $reuses($connect()), function () use (&$statement) {
    $statement = null;
}]));

// The connect resets the session, and with it the statement.
$statement = $orphan();
show('executed during the connect', $scheduler->all([fn () => $reuses($connect()), fn () => thrownBy($statement->execute(...))->getCode()]));

$latch = new MysqlLatch();
$statement = $orphan($latch->query("'row'"));
$running = $scheduler->spawn(fn () => $statement->execute() ? $statement->get_result()->fetch_column() : false);
runUntilHeld($scheduler, $latch, $running);
$connecting = $scheduler->spawn(fn () => $reuses($connect()));
letTasksPark($scheduler);
$latch->open();
echo 'running before the connect: ', resultOf($running), ', ', resultOf($connecting), "\n";

$link = $connect();
$statement = $link->prepare('SELECT 1');
$reconnect = fn () => $link->connect('p:127.0.0.1', 'test', 'test', 'test', databasePort('mysql')) && $reuses($link);
show('freed while its own link reconnects', $scheduler->all([$reconnect, function () use (&$statement) {
    $statement = null;
}]));

$link = connectMysqli();
$latch = new MysqlLatch();
$result = $link->query("SELECT REPEAT('x', 100000) UNION ALL " . $latch->query("'last'"), MYSQLI_USE_RESULT);
$fetching = $scheduler->spawn(fn () => $result->fetch_all()[1][0]);
runUntilHeld($scheduler, $latch, $fetching);
$freeing = $scheduler->spawn(fn () => $result->free());
letTasksPark($scheduler);
$latch->open();
echo 'a result freed under a fetch: ', resultOf($fetching), ', ', resultOf($freeing), "\n";
?>
--EXPECT--
freed during the connect: [true, null]
executed during the connect: [true, 1243]
running before the connect: "row", true
freed while its own link reconnects: [true, null]
a result freed under a fetch: "last", null
