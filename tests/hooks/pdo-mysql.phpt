--TEST--
PDO MySQL parks only its task
--EXTENSIONS--
pcntl
pdo_mysql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$selecting = fn (Closure $select, array $options = []) => sqlCall(MysqlLatch::class, fn () => connectPdo('mysql', $options), $select);
$query = fn (PDO $pdo, string $sql) => $pdo->query($sql)->fetchColumn();
$prepared = function (PDO $pdo, string $sql) {
    $statement = $pdo->prepare($sql);
    $statement->execute();
    foreach ($statement as $row) {
        $value = $row[0];
    }

    return $value;
};
$calls = [
    'query' => $selecting($query),
    'statement' => $selecting($prepared),
    'warning mode' => $selecting($query, [PDO::ATTR_ERRMODE => PDO::ERRMODE_WARNING]),
    'server-side statement' => $selecting($prepared, [PDO::ATTR_EMULATE_PREPARES => false]),
    'unbuffered' => $selecting($query, [mysqlAttribute('USE_BUFFERED_QUERY') => false]),
    'nextRowset' => $selecting(function (PDO $pdo, string $sql) {
        $statement = $pdo->query("SELECT 1; {$sql}");
        $statement->nextRowset();

        return $statement->fetchColumn();
    }),
];
showEndings($calls);
showContract($calls);

$pdo = connectPdo('mysql');
showParity([
    'types' => fn () => $pdo->query("SELECT 'text', 1, NULL")->fetch(PDO::FETCH_NUM),
    'a large row' => fn () => strlen($query($pdo, "SELECT '" . str_repeat('x', 4_000_000) . "'")),
    'bad SQL' => fn () => $pdo->exec('SELEKT'),
    'bad SQL, as a warning' => fn () => connectPdo('mysql', [PDO::ATTR_ERRMODE => PDO::ERRMODE_WARNING])->exec('SELEKT'),
    'wrong password' => fn () => new PDO('mysql:host=127.0.0.1;dbname=test;port=' . databasePort('mysql'), 'test', 'wrong'),
    'refused' => fn () => new PDO('mysql:host=127.0.0.1;dbname=test;port=' . refusingPort(), 'test', 'test'),
    'no transaction' => fn () => $pdo->commit(),
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
query: overlap cancel deadline share queue
statement: overlap cancel deadline share queue
warning mode: overlap cancel deadline share queue
server-side statement: overlap cancel deadline share queue
unbuffered: overlap cancel deadline share queue
nextRowset: overlap cancel deadline share queue
same as in plain PHP: 7 of 7
