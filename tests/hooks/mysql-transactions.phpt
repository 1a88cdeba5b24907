--TEST--
A MySQL transaction keeps the turn until it ends, and insert ids are the caller's own
--EXTENSIONS--
mysqli
pdo_mysql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$pdo = fn () => new SqlClient('mysql', connectPdo('mysql'));
$mysqli = fn () => new SqlClient('mysql', connectMysqli());
showTransactions([
    'PDO' => new Transactions($pdo, fn ($link) => $link->beginTransaction(), fn ($link) => $link->commit(), fn ($link) => $link->rollBack()),
    'PDO, in SQL' => new Transactions($pdo),
    'mysqli' => new Transactions($mysqli, fn ($link) => $link->begin_transaction(), fn ($link) => $link->commit(), fn ($link) => $link->rollback()),
    'mysqli functions' => new Transactions($mysqli, mysqli_begin_transaction(...), mysqli_commit(...), mysqli_rollback(...)),
    'mysqli, in SQL' => new Transactions($mysqli, 'START TRANSACTION'),
]);
showInsertIds('lastInsertId', $pdo(), fn (PDO $link) => $link->lastInsertId());
showInsertIds('insert_id', $mysqli(), fn (mysqli $link) => $link->insert_id);
showInsertIds('mysqli_insert_id', $mysqli(), mysqli_insert_id(...));
?>
--EXPECT--
PDO: commit rollback return throw cancel cycle
PDO, in SQL: commit rollback return throw cancel cycle
mysqli: commit rollback return throw cancel cycle
mysqli functions: commit rollback return throw cancel cycle
mysqli, in SQL: commit rollback return throw cancel cycle
lastInsertId: "abcdefgh"
insert_id: "abcdefgh"
mysqli_insert_id: "abcdefgh"
