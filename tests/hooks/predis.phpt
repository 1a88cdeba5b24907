--TEST--
Predis parks only its task, and tasks can share one client
--EXTENSIONS--
pcntl
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutLibrary('Predis');
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

use Predis\Client;
use Predis\Command\RawCommand;

loadLibrary('Predis');
$connect = fn (array $options = []) => new Client($options + ['host' => '127.0.0.1', 'port' => databasePort('redis')]);
$lastOf = fn (mixed $reply) => is_array($reply) ? end($reply) : $reply;
$sending = fn (Closure $send, ?Closure $close = null) => new BlockingCall(
    latch: fn () => new RedisLatch(),
    client: function (RedisLatch $latch) use ($connect) {
        $client = $connect();
        $client->client('setname', $latch->name);

        return $client;
    },
    call: fn (Client $client, RedisLatch $latch, string $token) => $lastOf($send($client, $latch->command($token))),
    close: $close,
    shared: true,
);
$calls = [
    'command' => $sending(fn (Client $client, array $command) => $client->executeRaw($command), fn (Client $client) => $client->disconnect()),
    'pipeline' => $sending(fn (Client $client, array $command) => $client->pipeline(
        fn ($pipeline) => $pipeline->ping()->executeCommand(RawCommand::create(...$command))->ping(),
    )[1]),
];
showEndings($calls);
showContract($calls);

section('eight tasks share a client that has not connected yet');
$client = $connect();
$scheduler = new Scheduler();
$worker = function () use ($client, $scheduler): int {
    $key = uniqueName();
    $wrong = 0;
    foreach ([10, 100_000, 10, 1_000_000, 10] as $length) {
        $client->set($key, $value = random_bytes($length));
        $scheduler->yield();
        $wrong += (int) ($client->mget([$key, 'missing', $key]) !== [$value, null, $value]);
    }

    return $wrong;
};
show('wrong replies', array_sum($scheduler->all(array_fill(0, 8, $worker), PATIENCE)));

showParity([
    'an error reply' => fn () => $client->incrby(uniqueName(), 'text'),
    'times out' => fn () => $connect(['read_write_timeout' => 0.02])->blpop([uniqueName()], 0),
    'refused' => fn () => $connect(['port' => refusingPort()])->ping(),
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
command: overlap cancel deadline close share queue
pipeline: overlap cancel deadline share queue
-- eight tasks share a client that has not connected yet
wrong replies: 0
same as in plain PHP: 3 of 3
