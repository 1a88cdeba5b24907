--TEST--
Tasks share a MySQL connection safely
--EXTENSIONS--
mysqli
pdo_mysql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/support/sharing.php';

showSharing('PDO', fn () => new SqlClient('mysql', connectPdo('mysql', [PDO::ATTR_EMULATE_PREPARES => false])));
showSharing('mysqli', fn () => new SqlClient('mysql', connectMysqli()));

section('two objects on one persistent connection');
$select = fn (int $number) => fn () => connectPdo('mysql', [PDO::ATTR_PERSISTENT => true])->query("SELECT {$number}")->fetchColumn();
connectPdo('mysql', [PDO::ATTR_PERSISTENT => true]);
show('replies', implode((new Scheduler())->all(array_map($select, range(1, 8)), PATIENCE)));

section('closing a statement that another task is parked in');
$scheduler = new Scheduler();
$latch = new MysqlLatch();
$link = connectMysqli();
$statement = $link->prepare($latch->query('1'));
$parked = $scheduler->spawn(fn () => $statement->execute());
runUntilHeld($scheduler, $latch, $parked);
$closer = $scheduler->spawn(fn () => $statement->close());
letTasksPark($scheduler);
$latch->open();
show('both end', [in_array(resultOf($parked), ['true', 'throws ClosedException'], true), $closer->await(PATIENCE)]);
?>
--EXPECT--
PDO: fair freed dropped top-level handler child pool
mysqli: fair freed dropped top-level handler child pool
-- two objects on one persistent connection
replies: "12345678"
-- closing a statement that another task is parked in
both end: [true, true]
