--TEST--
mysqli survives a cancellation at any byte of connect, TLS, prepare, query and fetch
--EXTENSIONS--
mysqli
openssl
--FILE--
<?php
require __DIR__ . '/support/cuts.php';

$talk = fn (Closure $ask, int $flags = 0) => function (int $port, string $token, stdClass $kept) use ($ask, $flags) {
    $kept->link = new mysqli();
    $kept->link->real_connect('127.0.0.1', 'test', 'test', 'test', $port, flags: $flags);

    return $ask($kept->link, $token, $kept);
};
$prepared = function (mysqli $link, string $token, stdClass $kept) {
    $kept->statement = @$link->stmt_init(); // PHP 8.6 deprecates it.
    $kept->statement->prepare('SELECT ? a');
    $kept->statement->execute([$token]);
    $kept->statement->bind_result($value);
    while ($kept->statement->fetch());
    $kept->statement->execute([$value]);

    return $kept->statement->get_result()->fetch_column();
};
$text = function (mysqli $link, string $token, stdClass $kept) {
    $link->multi_query("SELECT 1 a; SELECT '{$token}' a");
    $link->store_result();
    $link->next_result();
    $kept->result = $link->use_result();

    return $kept->result->fetch_all()[0][0];
};
$reuse = fn (string $token, stdClass $kept) => givesTokenOrFails(
    $token,
    fn () => [$kept->statement->error, $kept->statement->num_rows, $kept->statement->result_metadata()] && false,
    fn () => $kept->statement->fetch() && false,
    fn () => $kept->statement->get_result() && false,
    fn () => $kept->statement->execute([$token]) ? $kept->statement->get_result()->fetch_column() : false,
    fn () => $kept->statement->prepare('SELECT 1') && false,
    fn () => $kept->result->fetch_row() && false,
    fn () => $kept->link->query("SELECT '{$token}'")->fetch_column(),
);

$tls = MYSQLI_CLIENT_SSL | MYSQLI_CLIENT_SSL_DONT_VERIFY_SERVER_CERT;
showCuts('prepared', databasePort('mysql'), $talk($prepared), $reuse);
showCuts('several results', databasePort('mysql'), $talk($text), $reuse);
showCuts('compressed', databasePort('mysql'), $talk($prepared, MYSQLI_CLIENT_COMPRESS), $reuse);
showCuts('TLS', secureDatabasePort('mysql'), $talk($prepared, $tls), $reuse, stride: 7);
?>
--EXPECT--
prepared: ["cut, then whole"]
several results: ["cut, then whole"]
compressed: ["cut, then whole"]
TLS: ["cut, then whole"]
