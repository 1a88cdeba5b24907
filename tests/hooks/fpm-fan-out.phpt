--TEST--
Under php-fpm, Guzzle, Redis and both databases wait at the same time
--EXTENSIONS--
curl
openssl
pdo_mysql
pdo_pgsql
redis
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
skipWithoutLibrary('GuzzleHttp');
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/Fpm.php';

$server = new LoopbackServer();
$fpm = new Fpm();
$script = $fpm->script('require ' . var_export(__DIR__ . '/support/hooks.php', true) . ';' . <<<'PHP'
    loadLibrary('GuzzleHttp');
    $redis = connectRedis();
    $redis->client('setname', $_GET['name']);
    echo describe((new Scheduler())->all([
        'bank' => fn () => (string) (new GuzzleHttp\Client())->get($_GET['url'])->getBody(),
        'cache' => fn () => $redis->rawCommand(...$_GET['command'])[1],
        'mysql' => fn () => connectPdo('mysql')->query($_GET['mysql'])->fetchColumn(),
        'pgsql' => fn () => connectPdo('pgsql')->query($_GET['pgsql'])->fetchColumn(),
    ], timeout: PATIENCE)), "\n";
    PHP);

foreach (['first', 'second'] as $token) {
    $latches = [$http, $redis, $mysql, $pgsql] = [new ServerLatch($server), new RedisLatch(), new MysqlLatch(), new PgsqlLatch()];
    $request = $fpm->send($script, [
        'url' => $server->url($http->path($token)),
        'name' => $redis->name,
        'command' => $redis->command($token),
        'mysql' => $mysql->query("'{$token}'"),
        'pgsql' => $pgsql->query("'{$token}'"),
    ]);
    runUntil(new Scheduler(), 'all four arrive', fn () => array_map(fn (Latch $latch) => $latch->arrived(), $latches) === [1, 1, 1, 1]);
    array_map(fn (Latch $latch) => $latch->open(), $latches);
    echo $request->body();
}

section('a client that reads slowly gets each byte once');
$body = $fpm->send($fpm->script(<<<'PHP'
    $print = fn (string $letter) => function () use ($letter) {
        readfile('data:,' . str_repeat($letter, 500_000));
        usleep(1000);
        passthru("head -c 500000 /dev/zero");
    };
    (new Scheduler())->all([$print('a'), $print('b')]);
    PHP));
usleep(50_000);
show('counts', count_chars($body->body(), 1));
show('worker deaths', $fpm->workerDeaths());
?>
--EXPECT--
{bank: "first", cache: "first", mysql: "first", pgsql: "first"}
{bank: "second", cache: "second", mysql: "second", pgsql: "second"}
-- a client that reads slowly gets each byte once
counts: {0: 1000000, 97: 500000, 98: 500000}
worker deaths: []
