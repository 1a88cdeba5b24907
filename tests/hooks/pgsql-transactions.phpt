--TEST--
A PostgreSQL transaction keeps the turn until it ends, and insert ids are the caller's own
--EXTENSIONS--
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$pdo = fn () => new SqlClient('pgsql', connectPdo('pgsql'));
$pgsql = fn () => new SqlClient('pgsql', connectPgsql());
showTransactions([
    'PDO' => new Transactions($pdo, fn ($link) => $link->beginTransaction(), fn ($link) => $link->commit(), fn ($link) => $link->rollBack()),
    'PDO, in SQL' => new Transactions($pdo),
    'pgsql' => new Transactions($pgsql),
]);
showInsertIds('lastInsertId', $pdo(), fn (PDO $link) => $link->lastInsertId());

section('a transaction that has failed keeps the turn too');
$client = $pdo();
$scheduler = new Scheduler();
show('results', $scheduler->all([
    function () use ($client, $scheduler) {
        $client->run('BEGIN');
        $failure = outcome(fn () => $client->run('SELEKT'));
        $scheduler->sleep(0.005);
        $client->run('ROLLBACK');

        return $failure;
    },
    fn () => $client->column('SELECT 1'),
], PATIENCE));
?>
--EXPECT--
PDO: commit rollback return throw cancel cycle
PDO, in SQL: commit rollback return throw cancel cycle
pgsql: commit rollback return throw cancel cycle
lastInsertId: "abcdefgh"
-- a transaction that has failed keeps the turn too
results: ["throws PDOException", ["1"]]
