--TEST--
A Predis pipeline over several nodes keeps each node until it has read its replies
--EXTENSIONS--
openssl
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutLibrary('Predis');
?>
--INI--
error_reporting=E_ALL & ~E_DEPRECATED
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
loadLibrary('Predis');

$address = 'tcp://127.0.0.1:' . databasePort('redis');
$client = new Predis\Client(["{$address}?alias=a", str_replace('127.0.0.1', 'localhost', $address) . '?alias=b'], ['cluster' => 'predis']);
$byNode = [];
for ($prefix = uniqueName(), $i = 0; count($byNode) < 2 || min(array_map(count(...), $byNode)) < 4; $i++) {
    $client->set($key = "{$prefix}{$i}", $key);
    $byNode[$client->getConnection()->getConnectionByKey($key)->getParameters()->alias][] = $key;
}
$keys = fn (int ...$indexes) => array_merge(...array_map(fn (int $i) => [$byNode['a'][$i], $byNode['b'][$i]], $indexes));
$piped = fn (array $keys) => fn () => $client->pipeline(fn ($pipe) => array_map($pipe->get(...), $keys)) === $keys;
$plain = fn (array $keys) => fn () => array_map($client->get(...), $keys) === $keys;

$scheduler = new Scheduler();
show('own replies', $scheduler->all([$plain($keys(0, 1, 2, 3)), $piped($keys(0, 1)), $piped($keys(2, 3)), $plain($keys(3, 2))], PATIENCE));

section("a cancelled pipeline leaves no reply on the other node");
attempt('pipeline', fn () => $scheduler->timeout(0.02, fn () => $client->pipeline(function ($pipe) use ($byNode) {
    $pipe->blpop(["{{$byNode['a'][0]}}empty"], 0);
    $pipe->get($byNode['b'][0]);
})));
attempt('next', fn () => $client->get($byNode['b'][1]));
show('then', $client->get($byNode['b'][1]) === $byNode['b'][1]);

section('tasks that were queued behind a cancelled call get an Exception');
$client = new Predis\Client($address);
$tasks = $scheduler->settle([
    fn () => $scheduler->timeout(0.02, fn () => $client->blpop([uniqueName()], 0)),
    ...array_fill(0, 3, fn () => $client->echo('fine')),
], PATIENCE);
show('outcomes', array_map(fn ($task) => $task->error() instanceof Exception || $task->await() === 'fine', $tasks));

section('a subscriber lets another task write');
$stream = stream_socket_client($address);
show('heard', $scheduler->all([
    function () use ($stream) {
        fwrite($stream, "*2\r\n$9\r\nSUBSCRIBE\r\n$1\r\nx\r\n");
        while (fgets($stream) !== "pong\r\n");

        return true;
    },
    fn () => fwrite($stream, "*1\r\n$4\r\nPING\r\n") > 0,
], PATIENCE));
?>
--EXPECT--
own replies: [true, true, true, true]
-- a cancelled pipeline leaves no reply on the other node
pipeline: throws TimeoutException
next: throws ConnectionException
then: true
-- tasks that were queued behind a cancelled call get an Exception
outcomes: [true, true, true, true]
-- a subscriber lets another task write
heard: [true, true]
