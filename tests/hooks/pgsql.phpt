--TEST--
ext-pgsql parks only its task
--EXTENSIONS--
pcntl
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$selecting = fn (Closure $run, ?Closure $close = null) => sqlCall(
    PgsqlLatch::class,
    connectPgsql(...),
    fn (PgSql\Connection $link, string $sql) => pg_fetch_result($run($link, $sql), 0, 0),
    $close,
);
$calls = [
    'pg_query' => $selecting(pg_query(...), pg_close(...)),
    'closed by pg_connection_reset' => $selecting(pg_query(...), pg_connection_reset(...)),
    'pg_query_params' => $selecting(fn ($link, string $sql) => pg_query_params($link, $sql, []), pg_close(...)),
    'pg_execute' => $selecting(fn ($link, string $sql) => pg_prepare($link, $name = uniqueName(), $sql) ? pg_execute($link, $name, []) : false),
    'pg_get_result' => $selecting(function ($link, string $sql) {
        pg_send_query($link, $sql);
        $result = pg_get_result($link);
        pg_get_result($link);

        return $result;
    }, pg_close(...)),
];
showEndings($calls);
showContract($calls);

$link = connectPgsql();
showParity([
    'a large row' => fn () => strlen(pg_fetch_result(pg_query_params($link, 'SELECT $1::text', [str_repeat('x', 4_000_000)]), 0, 0)),
    'bad SQL' => fn () => [pg_query($link, 'SELEKT'), pg_last_error($link)],
    'a notice' => fn () => [pg_query($link, 'DROP TABLE IF EXISTS missing') !== false, pg_last_notice($link)],
    'statement_timeout' => fn () => pg_query($link, 'SET LOCAL statement_timeout = 10; SELECT pg_sleep(60)'),
    'COPY' => function () {
        pg_query($link = connectPgsql(), 'CREATE TEMPORARY TABLE numbers (number int)');

        return [pg_copy_from($link, 'numbers', array_map(strval(...), range(1, 5000))), count(pg_copy_to($link, 'numbers'))];
    },
    'wrong password' => fn () => pg_connect(pgsqlSettings() . ' password=wrong'),
    'refused' => fn () => pg_connect(pgsqlSettings() . ' port=' . refusingPort()),
]);

section('tasks take turns on the default connection, named or not');
error_reporting(E_ALL & ~E_DEPRECATED);
$link = connectPgsql();
$select = fn (int $number) => fn () => pg_fetch_result($number % 2 ? pg_query("SELECT {$number}") : pg_query($link, "SELECT {$number}"), 0, 0);
show('replies', implode((new Scheduler())->all(array_map($select, range(1, 8)), PATIENCE)));
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
pg_query: overlap cancel deadline close share queue
closed by pg_connection_reset: overlap cancel deadline close share queue
pg_query_params: overlap cancel deadline close share queue
pg_execute: overlap cancel deadline share queue
pg_get_result: overlap cancel deadline close share queue
same as in plain PHP: 7 of 7
-- tasks take turns on the default connection, named or not
replies: "12345678"
