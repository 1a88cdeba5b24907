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
