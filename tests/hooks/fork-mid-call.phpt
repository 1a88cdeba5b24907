--TEST--
A forked child that exits leaves the calls of its parent's tasks alone
--EXTENSIONS--
curl
mysqli
openssl
pcntl
pdo_mysql
pdo_pgsql
pgsql
redis
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$fromSql = fn (string $server, Closure $connect) => [
    $server === 'mysql' ? new MysqlLatch() : new PgsqlLatch(),
    fn (SqlLatch $latch) => (new SqlClient($server, $connect()))->column($latch->query("'reply'"))[0],
];
$calls = [
    'curl over TLS' => [new ServerLatch($server), fn (ServerLatch $latch) => curl_exec(curlHandle(
        $server->secureUrl($latch->path('reply')),
        [CURLOPT_CAINFO => $server->certificate],
    ))],
    'TLS stream' => [new ServerLatch($server), fn (ServerLatch $latch) => exchange($server->connect('tls'), $latch->path('reply'))],
    'phpredis' => [new RedisLatch(), function (RedisLatch $latch) {
        ($redis = $GLOBALS['redis'] = connectRedis())->client('setname', $latch->name);

        return $redis->rawCommand(...$latch->command('reply'))[1];
    }],
    'mysqli' => $fromSql('mysql', connectMysqli(...)),
    'PDO MySQL' => $fromSql('mysql', fn () => connectPdo('mysql')),
    'pgsql' => $fromSql('pgsql', connectPgsql(...)),
    'PDO pgsql' => $fromSql('pgsql', fn () => connectPdo('pgsql')),
];
$scheduler = new Scheduler();
$tasks = [];
foreach ($calls as $name => [$latch, $call]) {
    runUntilHeld($scheduler, $latch, $tasks[$name] = $scheduler->spawn(fn () => $call($latch)));
}

$child = pcntl_fork();
if ($child === 0) {
    // It dies once the tasks are unwound, or it would say goodbye on the latches' connections, as plain PHP does.
    $last = new class {
        public function __destruct()
        {
            posix_kill(getmypid(), SIGKILL);
        }
    };
    attempt('the child closes a busy client in a task', fn () => inTask(fn () => $redis->close()));
    attempt('and outside', fn () => is_bool($redis->close()));
    exit;
}
pcntl_waitpid($child, $status);

foreach ($calls as $name => [$latch]) {
    $latch->open();
    echo "{$name}: ", resultOf($tasks[$name]), "\n";
}
?>
--EXPECT--
the child closes a busy client in a task: throws Error
and outside: true
curl over TLS: "reply"
TLS stream: "reply"
phpredis: "reply"
mysqli: "reply"
PDO MySQL: "reply"
pgsql: "reply"
PDO pgsql: "reply"
