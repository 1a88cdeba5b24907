--TEST--
mysqli_poll() parks only its task
--EXTENSIONS--
mysqli
pcntl
pdo_mysql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$poll = function (array $links, int $seconds, int $microseconds = 0) {
    $read = $error = $reject = $links;

    return [mysqli_poll($read, $error, $reject, $seconds, $microseconds), count($read), count($error), count($reject)];
};
$polling = fn (int $seconds) => new BlockingCall(
    latch: fn () => new MysqlLatch(),
    client: fn () => connectMysqli(),
    call: function (mysqli $link, MysqlLatch $latch, string $token) use ($poll, $seconds) {
        $link->query($latch->query("'{$token}'"), MYSQLI_ASYNC);
        while ($poll([$link], $seconds)[0] === 0);

        return $link->reap_async_query()->fetch_column();
    },
    close: $seconds === 0 ? null : fn (mysqli $link) => $link->close(),
    shared: true,
);
$calls = ['waiting' => $polling(3600), 'spinning' => $polling(0)];
showEndings($calls);
showContract($calls);

$latch = new MysqlLatch();
$sent = function (string $sql) {
    ($link = connectMysqli())->query($sql, MYSQLI_ASYNC);

    return $link;
};
[$slow, $quick, $idle] = [$sent($latch->query('1')), $sent('SELECT 1'), connectMysqli()];
show('one of three', inTask(fn () => $poll([$slow, $quick, $idle], 3600)));
$none = null;
showParity([
    'its own timeout' => fn () => $poll([$slow], 0, 2000),
    'nothing was sent' => function () use ($idle, $none) {
        [$read, $reject] = [[$idle], []];

        return [mysqli::poll($read, $none, $reject, 3600), count($reject)];
    },
    'no links' => fn () => $poll([], 3600),
    'a negative time' => fn () => thrownBy(fn () => $poll([$slow], -1))->getMessage(),
    'not a link' => fn () => thrownBy(fn () => $poll([$slow, 1], 3600))->getMessage(),
]);
$latch->open();
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
waiting: overlap cancel deadline close share queue
spinning: overlap cancel deadline share queue
one of three: [1, 1, 0, 1]
same as in plain PHP: 5 of 5
