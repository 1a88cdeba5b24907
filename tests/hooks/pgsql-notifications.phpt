--TEST--
Each way of waiting for a PostgreSQL notification lets other tasks run, and obeys a deadline
--EXTENSIONS--
pdo_pgsql
pgsql
--INI--
error_reporting=E_ALL & ~E_DEPRECATED
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

[$scheduler, $sender] = [new Scheduler(), connectPdo('pgsql')];
$withPgsql = fn (Closure $between) => function (string $channel) use ($between) {
    pg_query($link = connectPgsql(), "LISTEN {$channel}");

    return function () use ($link, $between) {
        while (($notification = pg_get_notify($link)) === false) {
            $between($link);
        }

        return $notification['payload'];
    };
};
$listeners = [
    'spinning' => $withPgsql(fn () => null),
    'selecting' => $withPgsql(function (PgSql\Connection $link) {
        [$read, $none] = [[pg_socket($link)], null];
        stream_select($read, $none, $none, 3600);
    }),
    'PDO' => function (string $channel) {
        ($pdo = connectPdo('pgsql'))->exec("LISTEN {$channel}");

        return fn () => $pdo->pgsqlGetNotify(PDO::FETCH_ASSOC, 3_600_000)['payload'];
    },
    'PDO, spinning' => function (string $channel) {
        ($pdo = connectPdo('pgsql'))->exec("LISTEN {$channel}");

        return function () use ($pdo) {
            while (($notification = $pdo->pgsqlGetNotify(PDO::FETCH_ASSOC)) === false);

            return $notification['payload'];
        };
    },
];
foreach ($listeners as $name => $listen) {
    $wait = $listen($channel = uniqueName());
    $late = outcome(fn () => $scheduler->timeout(0.01, $wait));
    show($name, [$late, $scheduler->all([$wait, fn () => $sender->exec("NOTIFY {$channel}, 'news'")], PATIENCE)[0]]);
}

section('spinning for a result');
[$link, $latch] = [connectPgsql(), new PgsqlLatch()];
$ask = function () use ($link, $latch) {
    pg_send_query($link, $latch->query("'done'"));
    while (pg_connection_busy($link));

    return pg_fetch_result(pg_get_result($link), 0, 0) . pg_get_result($link);
};
show('result', $scheduler->all([$ask, $latch->open(...)], PATIENCE)[0]);
?>
--EXPECT--
spinning: ["throws TimeoutException", "news"]
selecting: ["throws TimeoutException", "news"]
PDO: ["throws TimeoutException", "news"]
PDO, spinning: ["throws TimeoutException", "news"]
-- spinning for a result
result: "done"
