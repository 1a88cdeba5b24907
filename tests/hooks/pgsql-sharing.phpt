--TEST--
Tasks share a PostgreSQL connection safely
--EXTENSIONS--
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/support/sharing.php';

showSharing('PDO', fn () => new SqlClient('pgsql', connectPdo('pgsql')));
showSharing('pgsql', fn () => new SqlClient('pgsql', connectPgsql()));

section('each task connects, and gets the same connection');
foreach ([
    'persistent PDO' => fn () => connectPdo('pgsql', [PDO::ATTR_PERSISTENT => true]),
    'pg_pconnect' => fn () => pg_pconnect(pgsqlSettings()),
    'pg_connect' => fn () => pg_connect(pgsqlSettings()),
] as $name => $connect) {
    $select = fn (int $number) => fn () => (new SqlClient('pgsql', $connect()))->column("SELECT {$number}")[0];
    // The first round races to make the connection, and the second finds it.
    foreach (['new', 'existing'] as $round) {
        show("{$name}, {$round}", implode((new Scheduler())->all(array_map($select, range(1, 8)), PATIENCE)));
        $kept = $connect();
    }
}

section('a query that is an object, on the default link');
$link = connectPgsql();
$sql = new class { public function __toString(): string { return "SELECT current_setting('application_name')"; } };
show('joined the transaction', (new Scheduler())->all([
    fn () => [pg_query($link, "BEGIN; SET LOCAL application_name = 'inside'"), usleep(20_000), pg_query($link, 'ROLLBACK')],
    fn () => pg_fetch_result(@pg_query($sql), 0, 0) === 'inside',
], PATIENCE)[1]);
?>
--EXPECT--
PDO: fair freed dropped top-level handler child pool
pgsql: fair freed dropped top-level handler child pool
-- each task connects, and gets the same connection
persistent PDO, new: "12345678"
persistent PDO, existing: "12345678"
pg_pconnect, new: "12345678"
pg_pconnect, existing: "12345678"
pg_connect, new: "12345678"
pg_connect, existing: "12345678"
-- a query that is an object, on the default link
joined the transaction: false
