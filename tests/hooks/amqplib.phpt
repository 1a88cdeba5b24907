--TEST--
Tasks overlap on php-amqplib connections, and share them, with heartbeats
--EXTENSIONS--
mbstring
pcntl
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutHeavyServer('rabbitmq');
skipWithoutLibrary('PhpAmqpLib');
?>
--FILE--
<?php
require __DIR__ . '/support/amqp.php';
loadLibrary('PhpAmqpLib');

use PhpAmqpLib\Channel\AMQPChannel as Channel;
use PhpAmqpLib\Connection\{AbstractConnection, AMQPConnectionConfig, AMQPConnectionFactory, Heartbeat\PCNTLHeartbeatSender};
use PhpAmqpLib\Message\AMQPMessage;

function connect(string $io, ?int $port = null, int $heartbeat = 60): AbstractConnection
{
    $config = new AMQPConnectionConfig();
    $config->setIoType($io);
    $config->setPort($port ?? databasePort('rabbitmq'));
    $config->setUser('test');
    $config->setPassword('test');
    $config->setHeartbeat($heartbeat);
    $config->setConnectionTimeout(PATIENCE);
    $config->setReadTimeout(PATIENCE);
    $config->setWriteTimeout(PATIENCE);
    $connection = AMQPConnectionFactory::create($config);
    // Its goodbye would wait behind a reply that is held.
    $connection->set_close_on_destruct(false);

    return $connection;
}

function declareQueue(Channel $channel, ?string $name = null): string
{
    return $channel->queue_declare($name ?? uniqueName(), durable: true, auto_delete: false, arguments: ['x-expires' => ['I', 300_000]])[0];
}

/** Subscribes, and gives the first messages. */
function consume(Channel $channel, string $queue, int $count = 1, ?Closure $handle = null): array
{
    $bodies = [];
    $tag = $channel->basic_consume($queue, callback: function (AMQPMessage $message) use (&$bodies, $handle) {
        $bodies[] = $message->getBody();
        $handle === null ? $message->ack() : $handle($message);
    });
    while (count($bodies) < $count) {
        $channel->wait();
    }
    $channel->basic_cancel($tag);

    return $bodies;
}

$calls = [];
foreach (['stream', 'socket'] as $io) {
    $sending = fn (Closure $receive) => new BlockingCall(
        latch: fn () => new ProxyLatch('rabbitmq'),
        client: fn (ProxyLatch $latch) => connect($io, $latch->port)->channel(),
        call: fn (Channel $channel, ProxyLatch $latch, string $token) => ProxyLatch::tokenIn($receive($channel, $latch->mark($token))),
        shared: true,
    );
    $calls["{$io}, one channel"] = $sending(declareQueue(...));
    $calls["{$io}, consumers"] = $sending(function (Channel $channel, string $mark) {
        $channel->basic_publish(new AMQPMessage($mark), '', $queue = declareQueue($channel));

        return consume($channel, $queue)[0];
    });
}
showEndings($calls);
showContract($calls);

$scheduler = new Scheduler();
ini_set('error_log', $log = temporaryFile());
foreach (['stream', 'socket'] as $io) {
    section($io);
    $connection = connect($io);
    $echo = fn (string $token) => function () use ($connection, $token) {
        $channel = $connection->channel();
        $channel->confirm_select();
        $channel->basic_publish(new AMQPMessage(str_repeat($token, 200_000)), '', $queue = declareQueue($channel));
        $channel->wait_for_pending_acks(PATIENCE);
        $body = $channel->basic_get($queue, true)->getBody();
        $channel->close();

        return count_chars($body, 3) . strlen($body);
    };
    show('a channel each', $scheduler->all([$echo('a'), $echo('b'), $echo('c')], timeout: PATIENCE));

    $channel = $connection->channel();
    $channel->basic_qos(0, 2, false);
    $queue = declareQueue($channel);
    $handle = fn (AMQPMessage $message) => $scheduler->spawn(fn () => [declareQueue($channel, $queue), $message->ack()]);
    show('handlers beside a consumer', $scheduler->all([
        fn () => implode(consume($channel, $queue, 6, $handle)),
        fn () => count(array_map(fn (int $number) => [usleep(1000), $channel->basic_publish(new AMQPMessage("{$number}"), '', $queue)], range(1, 6))),
    ], timeout: PATIENCE));
    $scheduler->run(PATIENCE);

    $consumer = $scheduler->spawn(fn () => consume($channel, $queue));
    runUntil($scheduler, 'it subscribes', $channel->is_consuming(...));
    attempt('a timeout beside it', fn () => inTask(fn () => $connection->channel()->wait(timeout: 0.01)));
    attempt('a close beside it', fn () => inTask($connection->close(...)));
    show('the consumer', str_starts_with(resultOf($consumer), 'throws') ? 'fails' : resultOf($consumer));

    $channel = connect($io)->channel();
    $channel->basic_publish(new AMQPMessage('unfinished'), '', $queue = declareQueue($channel));
    $cancel = fn () => [Scheduler\Task::current()->cancel(), sleep(3600)];
    attempt('cancelled', fn () => inTask(fn () => consume($channel, $queue, 1, $cancel)));
    show('given back', inTask(fn () => consume(connect($io)->channel(), $queue)));

    show('heartbeats in consume()', runUntilHeartbeat(function (int $port) use ($io) {
        $channel = connect($io, $port, heartbeat: 1)->channel();
        $channel->basic_consume(declareQueue($channel));
        $channel->consume(1);
    }));
    show('heartbeats by signal', runUntilHeartbeat(function (int $port) use ($io, $scheduler) {
        ($sender = new PCNTLHeartbeatSender(connect($io, $port, heartbeat: 2)))->register();
        try {
            $scheduler->sleep(8);
        } finally {
            pcntl_alarm(0);
            $sender->unregister();
        }
    }));
}
show('logged', file_get_contents($log));
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
stream, one channel: overlap cancel deadline share queue
stream, consumers: overlap cancel deadline share queue
socket, one channel: overlap cancel deadline share queue
socket, consumers: overlap cancel deadline share queue
-- stream
a channel each: ["a200000", "b200000", "c200000"]
handlers beside a consumer: ["123456", 6]
a timeout beside it: throws AMQPTimeoutException
a close beside it: null
the consumer: "fails"
cancelled: throws CancelledError
given back: ["unfinished"]
heartbeats in consume(): "throws CancelledError"
heartbeats by signal: "throws CancelledError"
-- socket
a channel each: ["a200000", "b200000", "c200000"]
handlers beside a consumer: ["123456", 6]
a timeout beside it: throws AMQPTimeoutException
a close beside it: null
the consumer: "fails"
cancelled: throws CancelledError
given back: ["unfinished"]
heartbeats in consume(): "throws CancelledError"
heartbeats by signal: "throws CancelledError"
logged: ""
