--TEST--
A reply on a persistent connection never reaches the next php-fpm request
--EXTENSIONS--
mysqli
openssl
pdo_mysql
pdo_pgsql
pgsql
redis
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/Fpm.php';

$server = new LoopbackServer();
$fpm = new Fpm(workers: 1);
$script = $fpm->script('require ' . var_export(__DIR__ . '/support/hooks.php', true) . ';' . <<<'PHP'
    ini_set('display_errors', '0');
    // Its check on reuse would hide a stale reply.
    ini_set('redis.pconnect.echo_check_liveness', '0');
    $redis = function (int $pooled) {
        ini_set('redis.pconnect.pooling_enabled', (string) $pooled);
        $redis = new Redis();
        $redis->pconnect('127.0.0.1', databasePort('redis'), 0, "pooled{$pooled}");
        $_GET['ending'] === 'none' || $redis->client('setname', $_GET['name']);

        return array_slice((array) $redis->rawCommand(...$_GET['request']), -1)[0];
    };
    $select = fn (string $server, $link) => (new SqlClient($server, $link))->column($_GET['request'])[0];
    $call = fn () => match ($_GET['client']) {
        'pfsockopen' => exchange(pfsockopen('127.0.0.1', (int) $_GET['port']), $_GET['request']),
        'Redis' => $redis(0),
        'Redis, pooled' => $redis(1),
        'mysqli' => $select('mysql', connectMysqli('p:127.0.0.1')),
        'PDO MySQL' => $select('mysql', connectPdo('mysql', [PDO::ATTR_PERSISTENT => true])),
        'PDO pgsql' => $select('pgsql', connectPdo('pgsql', [PDO::ATTR_PERSISTENT => true])),
        'pg_pconnect' => $select('pgsql', pg_pconnect(pgsqlSettings())),
    };
    if ($_GET['ending'] === 'none') {
        exit(outcome($call));
    }

    $scheduler = new Scheduler();
    $task = $scheduler->spawn($call);
    inTask(function () use ($task) {
        file_get_contents($_GET['signal']);
        match ($_GET['ending']) {
            'cancel' => [$task->cancel(), resultOf($task)],
            'exit' => exit,
            'fatal' => eval('function strlen() {}'),
            'abandon' => null,
        };
    });
    PHP);

$redis = [fn () => new RedisLatch(), fn (RedisLatch $latch, string $token) => $latch->command($token)];
$query = fn (SqlLatch $latch, string $token) => $latch->query("'{$token}'");
$clients = [
    'pfsockopen' => [fn () => new ServerLatch($server), fn (ServerLatch $latch, string $token) => $latch->path($token)],
    'Redis' => $redis,
    'Redis, pooled' => $redis,
    'mysqli' => [fn () => new MysqlLatch(), $query],
    'PDO MySQL' => [fn () => new MysqlLatch(), $query],
    'PDO pgsql' => [fn () => new PgsqlLatch(), $query],
    'pg_pconnect' => [fn () => new PgsqlLatch(), $query],
];
foreach ($clients as $client => [$newLatch, $request]) {
    echo "{$client}:";
    foreach (['cancel', 'exit', 'fatal', 'abandon'] as $ending) {
        [$latch, $signal] = [$newLatch(), new ServerLatch($server)];
        $common = ['client' => $client, 'port' => $server->port(), 'name' => $latch instanceof RedisLatch ? $latch->name : ''];
        $first = $fpm->send($script, $common + ['ending' => $ending, 'request' => $request($latch, 'stale'), 'signal' => $server->url($signal->path(''))]);
        runUntil(new Scheduler(), 'the call arrives', fn () => $latch->arrived() === 1);
        $signal->open();
        $first->body();
        $latch->open();
        echo " {$ending} ", $fpm->get($script, $common + ['ending' => 'none', 'request' => $request($latch, 'fresh')]);
    }
    echo "\n";
}
show('worker deaths', $fpm->workerDeaths());
?>
--EXPECT--
pfsockopen: cancel "fresh" exit "fresh" fatal "fresh" abandon "fresh"
Redis: cancel "fresh" exit "fresh" fatal "fresh" abandon "fresh"
Redis, pooled: cancel "fresh" exit "fresh" fatal "fresh" abandon "fresh"
mysqli: cancel "fresh" exit "fresh" fatal "fresh" abandon "fresh"
PDO MySQL: cancel "fresh" exit "fresh" fatal "fresh" abandon "fresh"
PDO pgsql: cancel "fresh" exit "fresh" fatal "fresh" abandon "fresh"
pg_pconnect: cancel "fresh" exit "fresh" fatal "fresh" abandon "fresh"
worker deaths: []
