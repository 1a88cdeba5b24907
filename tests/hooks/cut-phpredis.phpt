--TEST--
phpredis survives a cancellation at any byte of any kind of reply, and the object works again
--EXTENSIONS--
redis
openssl
--FILE--
<?php
require __DIR__ . '/support/cuts.php';

$key = uniqueName();
$talk = fn (string $connect, string $scheme = 'tcp') => function (int $port, string $token, stdClass $kept) use ($connect, $scheme, $key) {
    $redis = new Redis();
    $context = $scheme === 'tls' ? [['stream' => ['verify_peer' => false, 'verify_peer_name' => false]]] : [];
    $redis->$connect("{$scheme}://127.0.0.1", $port, 0, null, 0, 0, ...$context);
    $redis->select(2);
    $kept->redis = $redis;
    $redis->set($key, $token, 60);
    $redis->mget([$key, 'none']);
    $redis->eval("return {1, {'a', 'b'}}");
    $cursor = null;
    $redis->sScan('none', $cursor);
    $redis->pipeline()->echo('a')->hGetAll('none')->echo('b')->exec();
    $redis->watch($key);
    $redis->multi()->echo('a')->mget([$key])->exec();
    $redis->pipeline()->echo('a')->multi()->echo('b')->exec()->echo('c')->exec();
    $value = $redis->get($key);
    // The next run needs a new connection.
    $redis->close();
    unset($kept->redis);

    return $value;
};
$reuse = function (string $token, stdClass $kept) {
    $redis = $kept->redis ?? null;

    return $redis === null || ($redis->echo($token) === $token
        && $redis->pipeline()->echo($token)->exec() === [$token]
        && str_contains($redis->rawCommand('CLIENT', 'INFO'), ' db=2 ')
        && $redis->close());
};

showCuts('connect', databasePort('redis'), $talk('connect'), $reuse);
showCuts('pconnect', databasePort('redis'), $talk('pconnect'), $reuse);
showCuts('TLS', secureDatabasePort('redis'), $talk('connect', 'tls'), $reuse, stride: 7);
?>
--EXPECT--
connect: ["cut, then whole"]
pconnect: ["cut, then whole"]
TLS: ["cut, then whole"]
