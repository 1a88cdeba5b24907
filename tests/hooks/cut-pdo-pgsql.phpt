--TEST--
PDO PostgreSQL survives a cancellation at any byte of connect, TLS, prepare, query and fetch
--EXTENSIONS--
pdo_pgsql
openssl
--FILE--
<?php
require __DIR__ . '/support/cuts.php';

$talk = fn (string $mode) => function (int $port, string $token, stdClass $kept) use ($mode) {
    $kept->pdo = new PDO("pgsql:host=127.0.0.1;port={$port};dbname=test;sslmode={$mode};gssencmode=disable", 'test', 'test');
    $kept->statement = $kept->pdo->prepare('SELECT ?::text a');
    $kept->statement->execute([$token]);
    $value = $kept->statement->fetchColumn();
    // Its DEALLOCATE would block, and so never get through the proxy.
    hangUpOnPostgres($kept->pdo->exec(...));

    return $value;
};
$reuse = fn (string $token, stdClass $kept) => givesTokenOrFails(
    $token,
    fn () => $kept->statement->fetch() && false,
    fn () => $kept->statement->execute([$token]) ? $kept->statement->fetchColumn() : false,
    fn () => $kept->pdo->exec('SELECT 1'),
);

function hangUpOnPostgres(Closure $run): void
{
    try {
        $run('SELECT pg_terminate_backend(pg_backend_pid())');
    } catch (PDOException) {
    }
}

showCuts('plain', databasePort('pgsql'), $talk('disable'), $reuse);
showCuts('TLS', secureDatabasePort('pgsql'), $talk('require'), $reuse, stride: 11);
?>
--EXPECT--
plain: ["cut, then whole"]
TLS: ["cut, then whole"]
