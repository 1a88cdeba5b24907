--TEST--
ext-pgsql survives a cancellation at any byte of connect, TLS, prepare, query and COPY
--EXTENSIONS--
pgsql
openssl
--FILE--
<?php
require __DIR__ . '/support/cuts.php';

$talk = fn (string $mode) => function (int $port, string $token, stdClass $kept) use ($mode) {
    $kept->link = pg_connect(pgsqlSettings() . " port={$port} sslmode={$mode} gssencmode=disable", PGSQL_CONNECT_FORCE_NEW);
    pg_prepare($kept->link, 'echo', 'SELECT $1::text a');
    $value = pg_fetch_result(pg_execute($kept->link, 'echo', [$token]), 0, 0);

    return rtrim(pg_copy_to($kept->link, "(SELECT '{$value}')")[0]);
};
$reuse = fn (string $token, stdClass $kept) => givesTokenOrFails(
    $token,
    fn () => pg_fetch_result(pg_execute($kept->link, 'echo', [$token]), 0, 0),
    fn () => pg_fetch_result(pg_query($kept->link, "SELECT '{$token}'"), 0, 0),
);

showCuts('plain', databasePort('pgsql'), $talk('disable'), $reuse);
showCuts('TLS', secureDatabasePort('pgsql'), $talk('require'), $reuse, stride: 11);
?>
--EXPECT--
plain: ["cut, then whole"]
TLS: ["cut, then whole"]
