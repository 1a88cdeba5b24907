--TEST--
PDO MySQL survives a cancellation at any byte of connect, TLS, prepare, query and fetch
--EXTENSIONS--
pdo_mysql
openssl
--FILE--
<?php
require __DIR__ . '/support/cuts.php';

$talk = fn (array $options) => function (int $port, string $token, stdClass $kept) use ($options) {
    $kept->pdo = new PDO("mysql:host=127.0.0.1;port={$port}", 'test', 'test', $options);
    $kept->statement = $kept->pdo->prepare('SELECT ? a UNION ALL SELECT 2');
    $kept->statement->execute([$token]);

    return $kept->statement->fetchAll()[0][0];
};
$reuse = fn (string $token, stdClass $kept) => givesTokenOrFails(
    $token,
    fn () => $kept->statement->getColumnMeta(0) && false,
    fn () => $kept->statement->fetch() && false,
    fn () => $kept->statement->nextRowset(),
    fn () => $kept->statement->execute([$token]) ? $kept->statement->fetchAll()[0][0] : false,
    fn () => $kept->pdo->query("SELECT '{$token}'")->fetchColumn(),
);

$native = [PDO::ATTR_EMULATE_PREPARES => false];
$tls = [mysqlAttribute('SSL_CIPHER') => 'DEFAULT', mysqlAttribute('SSL_VERIFY_SERVER_CERT') => false];
showCuts('native', databasePort('mysql'), $talk($native), $reuse);
showCuts('unbuffered', databasePort('mysql'), $talk($native + [mysqlAttribute('USE_BUFFERED_QUERY') => false]), $reuse);
showCuts('emulated', databasePort('mysql'), $talk([]), $reuse);
showCuts('TLS', secureDatabasePort('mysql'), $talk($native + $tls), $reuse, stride: 7);
?>
--EXPECT--
native: ["cut, then whole"]
unbuffered: ["cut, then whole"]
emulated: ["cut, then whole"]
TLS: ["cut, then whole"]
