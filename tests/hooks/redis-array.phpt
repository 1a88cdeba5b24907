--TEST--
RedisArray parks only its task, and its MULTI, database and keys on the move are safe from other tasks and cancellations
--EXTENSIONS--
pcntl
redis
--FILE--
<?php
require __DIR__ . '/support/HoldingProxy.php';

// Two names for one server make two nodes.
$hosts = ['127.0.0.1:' . databasePort('redis'), 'tcp://127.0.0.1:' . databasePort('redis')];
$lastOf = fn (mixed $reply) => is_array($reply) ? end($reply) : $reply;
$sending = fn (Closure $send, ?Closure $close = null) => new BlockingCall(
    latch: fn () => new RedisLatch(),
    client: function (RedisLatch $latch) use ($hosts) {
        $array = new RedisArray($hosts);
        array_map(fn (string $host) => $array->_instance($host)->client('setname', $latch->name), $hosts);

        return $array;
    },
    call: fn (RedisArray $array, RedisLatch $latch, string $token) => $lastOf($send($array, $latch->command($token))),
    close: $close,
    shared: true,
);
$calls = [
    'a command' => $sending(
        fn (RedisArray $array, array $command) => $array->rawCommand(...$command),
        fn (RedisArray $array) => array_map(fn (string $host) => $array->_instance($host)->close(), $hosts),
    ),
    'a pipeline' => $sending(fn (RedisArray $array, array $command) => $array->multi($hosts[1], Redis::PIPELINE)->rawCommand(...$command)->exec()[0]),
];
showEndings($calls);
showContract($calls);

$array = new RedisArray($hosts);
$key = uniqueName();
$pairs = array_combine(array_map(fn (int $number) => "{$key}:{$number}", range(1, 6)), range(1, 6));
showParity([
    'several nodes' => fn () => [$array->mset($pairs), $array->mget(array_keys($pairs)), $array->del(array_keys($pairs)), $array->ping()],
    'MULTI' => fn () => $array->multi($hosts[0])->set($key, 1)->incr($key)->exec(),
    'a cursor' => fn () => [$array->sAdd("{$key}:set", 'a') && false, $cursor = null, $array->sScan("{$key}:set", $cursor), $cursor],
    'an index' => fn () => (new RedisArray($hosts, ['index' => true]))->set($key, 'indexed'),
    'a function' => fn () => (new RedisArray($hosts, ['function' => strrev(...)]))->get($key),
    'refused' => fn () => (new RedisArray(['127.0.0.1:' . refusingPort()]))->get($key),
]);

$scheduler = new Scheduler();
ini_set('error_log', '/dev/null');
section('another task reads during a MULTI');
$array->set($key, 'value');
$read = fn () => $array->get($key);
$begin = fn () => [$array->multi($hosts[0])->set($key, 'queued'), usleep(1000)];
show('discard', $scheduler->all([fn () => [$begin(), $array->discard()], $read])[1]);
show('return', $scheduler->all([$begin, $read])[1]);
$giveUp = fn () => outcome(fn () => $scheduler->timeout(0.001, fn () => [$scheduler->shield($begin), sleep(3600)]));
show('a deadline outside tasks', [$giveUp(), $read()]);
show('a deadline that a task catches', inTask(fn () => [$giveUp(), inTask($read), $giveUp(), $read()]));
show('exec', $scheduler->all([fn () => [$begin(), $array->exec()][1], $read]));

section('another task reads while one has selected a database');
show('values', $scheduler->all([fn () => [$array->select(5), usleep(1000), $read(), usleep(1000), $array->select(0)][2], $read]));

section('a call that cannot park lets the parked one finish');
$pop = $scheduler->spawn(fn () => $array->rawCommand('BLPOP', "{$key}:empty", '0.05'));
letTasksPark($scheduler);
show('values', [inTask(fn () => beneathUnsafeFrame($read)), $pop->await()]);

section('a key that is being moved');
$scheduler = new Scheduler(grace: PATIENCE);
foreach (['as its type is asked' => null, 'before it is deleted' => "value\r\n", 'as it is deleted' => "*2\r\n:1\r\n"] as $when => $reply) {
    $old = new HoldingProxy(databasePort('redis'), isOpen: true);
    $moving = new RedisArray([$hosts[0]], ['previous' => ["127.0.0.1:{$old->port}"], 'autorehash' => true]);
    $moving->select(6);
    connectRedis()->set($key = uniqueName(), 'value');
    // The move begins by asking for the key's type and lifetime.
    $old->close(":-1\r\n");
    $task = $scheduler->spawn(fn () => [$moving->get($key), sleep(3600)]);
    runUntilHeld($scheduler, $old, $task);
    if ($reply !== null) {
        $old->open();
        $old->close($reply);
        runUntilHeld($scheduler, $old, $task);
    }
    $task->cancel();
    letTasksPark($scheduler);
    $old->open();
    show($when, [resultOf($task), inTask(fn () => $moving->get($key))]);
}
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
a command: overlap cancel deadline close share queue
a pipeline: overlap cancel deadline share queue
same as in plain PHP: 6 of 6
-- another task reads during a MULTI
discard: "value"
return: "value"
a deadline outside tasks: ["throws TimeoutException", "value"]
a deadline that a task catches: ["throws TimeoutException", "value", "throws TimeoutException", "value"]
exec: [[true], "queued"]
-- another task reads while one has selected a database
values: [false, "queued"]
-- a call that cannot park lets the parked one finish
values: ["queued", []]
-- a key that is being moved
as its type is asked: ["throws CancelledError", "value"]
before it is deleted: ["throws CancelledError", "value"]
as it is deleted: ["throws CancelledError", "value"]
