--TEST--
mysqli parks only its task
--EXTENSIONS--
mysqli
pcntl
pdo_mysql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$selecting = fn (Closure $select, ?Closure $close = null) => sqlCall(MysqlLatch::class, connectMysqli(...), $select, $close);
$query = fn (mysqli $link, string $sql) => $link->query($sql)->fetch_column();
$calls = [
    'query' => $selecting($query, fn (mysqli $link) => $link->close()),
    'mysqli_query' => $selecting(fn (mysqli $link, string $sql) => mysqli_fetch_column(mysqli_query($link, $sql)), mysqli_close(...)),
    'closed by real_connect' => $selecting($query, fn (mysqli $link) => $link->real_connect('127.0.0.1', 'test', 'test', 'test', databasePort('mysql'))),
    'execute_query' => $selecting(fn (mysqli $link, string $sql) => $link->execute_query($sql)->fetch_column()),
    'statement' => $selecting(function (mysqli $link, string $sql) {
        $statement = $link->prepare($sql);
        $statement->execute();

        return $statement->get_result()->fetch_column();
    }, fn (mysqli $link) => $link->close()),
    'bound result' => $selecting(function (mysqli $link, string $sql) {
        $statement = new mysqli_stmt($link, $sql);
        $statement->execute();
        $statement->bind_result($value);
        $statement->fetch();

        return $value;
    }),
    'unbuffered' => $selecting(fn (mysqli $link, string $sql) => $link->query($sql, MYSQLI_USE_RESULT)->fetch_all()[0][0]),
    'multi_query' => $selecting(function (mysqli $link, string $sql) {
        $link->multi_query("SELECT 1; {$sql}");
        $link->store_result();
        $link->next_result();

        return $link->store_result()->fetch_column();
    }),
];
showEndings($calls);
showContract($calls);

$link = connectMysqli();
showParity([
    'types' => fn () => $link->execute_query('SELECT ?, 1, 1.5e0, NULL', ['text'])->fetch_row(),
    'a large row' => fn () => strlen($query($link, "SELECT '" . str_repeat('x', 4_000_000) . "'")),
    'bad SQL' => fn () => $link->query('SELEKT'),
    'wrong password' => fn () => new mysqli('127.0.0.1', 'test', 'wrong', 'test', databasePort('mysql')),
    'refused' => fn () => new mysqli('127.0.0.1', 'test', 'test', 'test', refusingPort()),
    'killed' => fn () => connectMysqli()->query('KILL CONNECTION_ID()'),
    'mysqli_poll' => function () use ($link) {
        $link->query('SELECT SLEEP(0.01)', MYSQLI_ASYNC);
        $ready = $failed = $rejected = [$link];

        return [mysqli_poll($ready, $failed, $rejected, 60), $link->reap_async_query()->fetch_row()];
    },
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
query: overlap cancel deadline close share queue
mysqli_query: overlap cancel deadline close share queue
closed by real_connect: overlap cancel deadline close share queue
execute_query: overlap cancel deadline share queue
statement: overlap cancel deadline close share queue
bound result: overlap cancel deadline share queue
unbuffered: overlap cancel deadline share queue
multi_query: overlap cancel deadline share queue
same as in plain PHP: 7 of 7
