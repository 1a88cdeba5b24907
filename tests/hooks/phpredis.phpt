--TEST--
phpredis parks only its task
--EXTENSIONS--
pcntl
redis
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$lastOf = fn (mixed $reply) => is_array($reply) ? end($reply) : $reply;
$sending = fn (Closure $send, ?Closure $close = null) => new BlockingCall(
    latch: fn () => new RedisLatch(),
    client: function (RedisLatch $latch) {
        $redis = connectRedis();
        $redis->client('setname', $latch->name);

        return $redis;
    },
    call: fn (Redis $redis, RedisLatch $latch, string $token) => $lastOf($send($redis, $latch->command($token))),
    close: $close,
    shared: true,
);
$raw = fn (Redis $redis, array $command) => $redis->rawCommand(...$command);
$calls = [
    'rawCommand' => $sending($raw, fn (Redis $redis) => $redis->close()),
    'closed by connect' => $sending($raw, fn (Redis $redis) => $redis->connect('127.0.0.1', databasePort('redis'))),
    'blPop' => $sending(fn (Redis $redis, array $command) => $command[0] === 'BLPOP' ? $redis->blPop([$command[1]], 0) : $redis->echo($command[1])),
    'pipeline' => $sending(fn (Redis $redis, array $command) => $raw($redis->pipeline()->ping(), $command)->exec()[1]),
];
showEndings($calls);
showContract($calls);

$redis = connectRedis();
$key = uniqueName();
showParity([
    'a large value' => fn () => [$redis->set($key, str_repeat('x', 4_000_000)), strlen($redis->get($key))],
    'an error reply' => fn () => [$redis->lPush($key, 'x'), $redis->getLastError()],
    'the server times out' => fn () => $redis->rawCommand('BLPOP', "{$key}:empty", '0.01'),
    'the client times out' => function () use ($key) {
        $redis = connectRedis();
        $redis->setOption(Redis::OPT_READ_TIMEOUT, 0.02);

        return $redis->blPop(["{$key}:empty"], 0);
    },
    'refused' => fn () => (new Redis())->connect('127.0.0.1', refusingPort()),
    'reconnects' => function () use ($redis) {
        $victim = connectRedis();
        $redis->rawCommand('CLIENT', 'KILL', 'ID', $victim->rawCommand('CLIENT', 'ID'));

        return $victim->ping();
    },
    'MULTI' => fn () => $redis->multi()->del($key)->incr($key)->incr($key)->exec(),
]);

section('a subscriber whose callback waits');
$scheduler = new Scheduler();
$hear = function ($redis, $channel, string $message) use (&$heard) {
    usleep(1000);
    $heard = $message;
};
$subscriber = $scheduler->spawn(fn () => connectRedis()->subscribe([$key], $hear));
runUntil($scheduler, 'it subscribes', fn () => $redis->publish($key, 'news') === 1);
runUntil($scheduler, 'it hears', function () use (&$heard) {
    return $heard === 'news';
});
$subscriber->cancel();
echo resultOf($subscriber), "\n";

section('after a cancelled call, the client is back in its own database');
$redis->select(3);
$redis->set($key, 'in database 3');
attempt('cancelled', fn () => $scheduler->timeout(0.01, fn () => $redis->blPop(["{$key}:empty"], 0)));
show('outside tasks', $redis->get($key));
attempt('cancelled', fn () => $scheduler->timeout(0.01, fn () => $redis->pipeline()->blPop(["{$key}:empty"], 0)->exec()));
show('in a transaction', inTask(fn () => $redis->multi()->get($key)->exec()));
// If the reply is quick, the cancellation arrives in the sleep, and the MULTI is rolled back with a log line.
ini_set('error_log', '/dev/null');
attempt('cancelled in MULTI', fn () => inTask(fn () => [$redis->multi()->get($key), Scheduler\Task::current()->cancel(), $redis->get($key), sleep(3600)]));
show('the next MULTI', inTask(fn () => $redis->multi()->echo('a')->exec()));

section('an option that is set for one command');
$get = fn () => $redis->get($key);
show('values', $scheduler->all([
    fn () => [$get(), $redis->setOption(Redis::OPT_PREFIX, 'other'), $get(), $redis->setOption(Redis::OPT_PREFIX, '')][2],
    fn () => array_unique([$get(), $get(), $get()]),
]));
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
rawCommand: overlap cancel deadline close share queue
closed by connect: overlap cancel deadline close share queue
blPop: overlap cancel deadline share queue
pipeline: overlap cancel deadline share queue
same as in plain PHP: 7 of 7
-- a subscriber whose callback waits
throws CancelledError
-- after a cancelled call, the client is back in its own database
cancelled: throws TimeoutException
outside tasks: "in database 3"
cancelled: throws TimeoutException
in a transaction: ["in database 3"]
cancelled in MULTI: throws CancelledError
the next MULTI: ["a"]
-- an option that is set for one command
values: [false, ["in database 3"]]
