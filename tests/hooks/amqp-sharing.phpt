--TEST--
Tasks share an AMQPConnection with a consumer, confirmations and transactions
--EXTENSIONS--
amqp
pcntl
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutHeavyServer('rabbitmq');
?>
--FILE--
<?php
require __DIR__ . '/support/amqp.php';

$scheduler = new Scheduler();
ini_set('error_log', $log = temporaryFile());
$direct = amqpChannel();
$elsewhere = fn (AMQPQueue $queue) => amqpQueue($direct, $queue->getName());
$subscribed = fn (AMQPQueue $queue) => runUntil($scheduler, 'it subscribes', fn () => $queue->getConsumerTag() !== null);

section('a consumer outside tasks, whose callback spawns the first');
$queue = amqpQueue($channel = amqpChannel());
array_map(fn (string $body) => amqpSend($queue, $body), ['a', 'b', 'c']);
$handlers = [];
$queue->consume(function (AMQPEnvelope $message) use ($scheduler, $channel, &$handlers) {
    $handlers[] = $scheduler->spawn(fn () => [amqpQueue($channel), $message->getBody()][1]);
    $scheduler->yield();

    return count($handlers) < 3;
});
show('handled', array_map(fn ($task) => $task->await(PATIENCE), $handlers));

section('others publish and acknowledge while a consumer waits');
$channel = amqpChannel();
$channel->setPrefetchCount(2);
$queue = amqpQueue($channel);
$inbox = new Scheduler\Channel();
$consumer = $scheduler->spawn(fn () => $queue->consume(function (AMQPEnvelope $message) use ($inbox) {
    $inbox->send($message);

    return $message->getBody() !== '6';
}));
$subscribed($queue);
show('handled', $scheduler->all([
    fn () => count(array_map(fn (int $number) => amqpSend($queue, "{$number}"), range(1, 6))),
    fn () => implode(array_map(function () use ($inbox, $queue) {
        $message = $inbox->receive();
        $queue->ack($message->getDeliveryTag());
        // This reads the next deliveries from the socket.
        $queue->declareQueue();

        return $message->getBody();
    }, range(1, 6))),
], timeout: PATIENCE));
$consumer->await(PATIENCE);

section('a callback whose children use the connection');
amqpSend($queue = amqpQueue($channel = amqpChannel()), 'job');
$replies = amqpQueue($channel);
inTask(fn () => $queue->consume(fn () => !$scheduler->all([fn () => amqpSend($replies, 'a'), fn () => amqpSend($replies, 'b')])));
show('replies', [amqpTake($elsewhere($replies)), amqpTake($elsewhere($replies))]);

section('a close while the callback waits');
amqpSend($queue = amqpQueue(amqpChannel()), 'job');
$close = fn () => $scheduler->spawn($queue->getConnection()->disconnect(...))->await();
attempt('the consumer', fn () => inTask(fn () => $queue->consume(fn () => [$close()])));

section('a second consumer waits, and the log says so');
[$first, $second] = [amqpQueue($channel = amqpChannel()), amqpQueue($channel)];
amqpSend($second, 'for the second');
$consume = fn (AMQPQueue $queue) => $scheduler->spawn(function () use ($queue) {
    $queue->consume(function (AMQPEnvelope $message) use (&$body) {
        $body = $message->getBody();

        return false;
    });

    return $body;
});
$tasks = [$consume($first), $consume($second)];
runUntil($scheduler, 'it is logged', fn () => str_contains(file_get_contents($log), 'returns from consume()'));
amqpSend($first, 'for the first', $direct);
show('bodies', array_map(fn ($task) => $task->await(PATIENCE), $tasks));

section('a cancelled consumer gives its messages back');
amqpSend($queue = amqpQueue($channel = amqpChannel()), 'unfinished');
$hasBegun = false;
$consumer = $scheduler->spawn(function () use ($queue, &$hasBegun) {
    $queue->consume(function () use (&$hasBegun) {
        $hasBegun = true;
        sleep(3600);
    });
});
runUntil($scheduler, 'it begins', function () use (&$hasBegun) {
    return $hasBegun;
});
$consumer->cancel();
show('afterwards', [resultOf($consumer), $channel->isConnected(), amqpTake($elsewhere($queue))]);

section('the call of another task finishes first');
$latch = new ProxyLatch('rabbitmq');
$queue = amqpQueue($channel = amqpChannel($latch->port));
$consumer = $consume($queue);
$subscribed($queue);
runUntilHeld($scheduler, $latch, $other = $scheduler->spawn(fn () => amqpQueue($channel, $latch->mark('a')) !== null));
$consumer->cancel();
echo resultOf($consumer), "\n";
$latch->open();
show('afterwards', [$other->await(), $channel->getConnection()->isConnected()]);

section('a cancelled get() with AMQP_AUTOACK loses nothing');
$latch = new ProxyLatch('rabbitmq');
amqpSend($queue = amqpQueue(amqpChannel($latch->port)), $latch->mark('kept'));
runUntilHeld($scheduler, $latch, $getter = $scheduler->spawn(fn () => amqpTake($queue)));
$getter->cancel();
show('afterwards', [resultOf($getter), ProxyLatch::tokenIn(amqpTake($elsewhere($queue)))]);
amqpSend($queue = amqpQueue($channel = amqpChannel()), 'once');
show('one that is not cancelled', [inTask(fn () => amqpTake($queue)), $channel->close(), $elsewhere($queue)->declareQueue()]);

section('each task gets its own confirmations');
$queue = amqpQueue($channel = amqpChannel());
$channel->confirmSelect();
[$published, $confirmed] = [0, 0];
$channel->setConfirmCallback(function (int $tag) use (&$confirmed, &$published) {
    return ($confirmed = $tag) < $published;
});
$publish = function () use ($queue, $channel, &$confirmed, &$published) {
    amqpSend($queue, 'a');
    amqpSend($queue, 'b');
    $last = $published += 2;
    $channel->waitForConfirm(PATIENCE);

    return $confirmed === $last;
};
show('in step', $scheduler->all([$publish, $publish, $publish]));

section('transactions on one channel');
$queue = amqpQueue($channel = amqpChannel());
$channel->startTransaction();
$transact = fn (string $body, Closure $end) => function () use ($queue, $body, $end) {
    amqpSend($queue, $body);
    usleep(1000);
    $end();
};
$scheduler->settle([
    $transact('a', $channel->commitTransaction(...)),
    $transact('undone', $channel->rollbackTransaction(...)),
    $transact('failed', fn () => throw new Exception()),
    $transact('b', $channel->commitTransaction(...)),
]);
$queue = $elsewhere($queue);
show('kept', [amqpTake($queue), amqpTake($queue), $queue->declareQueue()]);

section('a channel that is dropped during the call of another task');
$latch = new ProxyLatch('rabbitmq');
$connection = ($channel = amqpChannel($latch->port))->getConnection();
$spare = new AMQPChannel($connection);
runUntilHeld($scheduler, $latch, $holder = $scheduler->spawn(fn () => amqpQueue($channel, $latch->mark('a')) !== null));
unset($spare);
show('so far', $connection->getUsedChannels());
$latch->open();
show('afterwards', [$holder->await(), $connection->getUsedChannels()]);

section('persistent connections');
$connections = [amqpConnection(), amqpConnection()];
$connect = fn (AMQPConnection $it) => fn () => outcome(fn () => [$it->pconnect(), $it->isConnected()][1]);
show('two at once', $scheduler->all(array_map($connect, $connections)));
$queue = amqpQueue(new AMQPChannel($connections[0]));
attempt('cut', fn () => $scheduler->timeout(0.01, fn () => $queue->consume(fn () => false)));
unset($queue, $connections);
gc_collect_cycles();
($connection = amqpConnection())->pconnect();
show('the next', amqpQueue(new AMQPChannel($connection))->declareQueue());

section('a waiting consumer sends heartbeats');
echo runUntilHeartbeat(fn (int $port) => amqpQueue(amqpChannel($port, ['heartbeat' => 1]))->consume(fn () => false)), "\n";
?>
--EXPECT--
-- a consumer outside tasks, whose callback spawns the first
handled: ["a", "b", "c"]
-- others publish and acknowledge while a consumer waits
handled: [6, "123456"]
-- a callback whose children use the connection
replies: ["a", "b"]
-- a close while the callback waits
the consumer: throws ClosedException
-- a second consumer waits, and the log says so
bodies: ["for the first", "for the second"]
-- a cancelled consumer gives its messages back
afterwards: ["throws CancelledError", false, "unfinished"]
-- the call of another task finishes first
throws CancelledError
afterwards: [true, false]
-- a cancelled get() with AMQP_AUTOACK loses nothing
afterwards: ["throws CancelledError", "kept"]
one that is not cancelled: ["once", null, 0]
-- each task gets its own confirmations
in step: [true, true, true]
-- transactions on one channel
kept: ["a", "b", 0]
-- a channel that is dropped during the call of another task
so far: 2
afterwards: [true, 1]
-- persistent connections
two at once: ["true", "throws AMQPConnectionException"]
cut: throws TimeoutException
the next: 0
-- a waiting consumer sends heartbeats
throws CancelledError
