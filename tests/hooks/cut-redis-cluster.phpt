--TEST--
RedisCluster survives a cancellation at any byte of any kind of reply, and no node's reply reaches a later call
--EXTENSIONS--
redis
--FILE--
<?php
require __DIR__ . '/support/cuts.php';
require __DIR__ . '/../support/RedisNodes.php';

$nodes = new RedisNodes();
$direct = $nodes->connect();
$direct->hMSet('{b}hash', ['f' => 'v', 'g' => 'w']);
$direct->xAdd('{b}stream', '1-1', ['f' => 'v']);
// Two slots leave the first node: one for good, and one that stays half moved.
$direct->mset(['{f}moved' => 'moved', '{j}asked' => 'asked']);
$nodes->beginMove('{j}asked', 0, 1);
$stream = connectToLoopback($nodes->ports[0]);
fwrite($stream, "CLUSTER SLOTS\r\nQUIT\r\n");
$slots = substr(stream_get_contents($stream), 0, -strlen("+OK\r\n"));
$redirects = new ArrayObject();
// A seed that always gives the map from before the move, with the proxy in place of some nodes.
$seed = acceptInBackground(function (mixed $peer) use ($slots, $redirects) {
    fread($peer, 100);
    fwrite($peer, strtr($slots, (array) $redirects));
    fread($peer, 1);
});
$nodes->beginMove('{f}moved', 0, 2);
$nodes->finishMove('{f}moved', 2);

$through = fn (Closure $talk, int $count = 1) => function (int $port, string $token, stdClass $kept) use ($talk, $count, $nodes, $seed, $redirects) {
    foreach (array_slice($nodes->ports, 0, $count) as $real) {
        $redirects[":{$real}\r\n"] = ":{$port}\r\n";
    }

    return $talk($kept->cluster = new RedisCluster(null, ["127.0.0.1:{$seed}"]), $token);
};
$reuse = function (string $token, stdClass $kept) use ($nodes) {
    $cluster = $kept->cluster ?? $nodes->connect();
    $keys = ['{a}next', '{b}next', '{c}next'];

    return $cluster->multi()->set($keys[0], $token)->set($keys[1], $token)->set($keys[2], $token)->exec() === [true, true, true]
        && $cluster->mget([...$keys, '{f}moved', '{j}asked']) === [$token, $token, $token, 'moved', 'asked'];
};

showCuts('commands', $nodes->ports[0], $through(function (RedisCluster $cluster, string $token) {
    $cluster->keys('*hash');
    $cluster->mset(['{b}key' => $token, '{a}key' => 'far']);
    $cluster->mget(['{b}key', '{b}none', '{a}key']);
    $cursor = null;
    $cluster->hScan('{b}hash', $cursor);
    $cluster->xRange('{b}stream', '-', '+');
    $cluster->eval("return {1, {'a'}}", ['{b}key'], 1);
    $cluster->get('{j}asked');
    $cluster->get('{f}moved');

    return $cluster->get('{b}key');
}), $reuse);

showCuts('MULTI', $nodes->ports[0], $through(function (RedisCluster $cluster, string $token) {
    $cluster->watch('{b}key');
    $cluster->multi()->get('{a}key')->mset(['{b}key' => $token, '{c}key' => 'far'])->hGetAll('{b}hash');

    return $cluster->del('{b}none', '{a}none')->get('{b}key')->get('{c}key')->exec()[4];
}), $reuse);

// phpredis subscribes at any node, so all lead to the first. A MULTI could not follow the redirections.
showCuts('subscribe', $nodes->ports[0], $through(function (RedisCluster $cluster, string $token) use ($nodes) {
    $scheduler = Scheduler::current();
    $heard = new Scheduler\Deferred();
    $channel = '{b}' . uniqueName();
    // This task has to be the one that is parked in the call, so another publishes, and ends it.
    $publisher = $scheduler->spawn(function () use ($scheduler, $nodes, $channel, $token, $heard, $cluster) {
        runUntil($scheduler, 'it subscribes', fn () => $nodes->ask(0, 'PUBLISH', $channel, $token) === 1);
        $heard->await();
        $cluster->close();
    });
    try {
        $cluster->subscribe([$channel], fn ($cluster, $channel, string $message) => $heard->resolve($message));
    } catch (Scheduler\ClosedException) {
        return $heard->await();
    } finally {
        $publisher->cancel();
    }
}, count: 3), fn (string $token, stdClass $kept) => $kept->cluster->echo('{b}', $token) === $token);

showCuts('the map of slots', $nodes->ports[0], function (int $port, string $token, stdClass $kept) {
    $kept->cluster = new RedisCluster(null, ["127.0.0.1:{$port}"]);

    return $token;
}, $reuse, stride: 3);
?>
--EXPECT--
commands: ["cut, then whole"]
MULTI: ["cut, then whole"]
subscribe: ["cut, then whole"]
the map of slots: ["cut, then whole"]
