--TEST--
ext-amqp parks only its task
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

$sending = fn (Closure $receive, bool $shared = true) => new BlockingCall(
    latch: fn () => new ProxyLatch('rabbitmq'),
    client: fn (ProxyLatch $latch) => amqpChannel($latch->port),
    call: fn (AMQPChannel $channel, ProxyLatch $latch, string $token) => ProxyLatch::tokenIn($receive($channel, $latch->mark($token))),
    close: fn (AMQPChannel $channel) => $channel->getConnection()->disconnect(),
    shared: $shared,
);
$calls = [
    'declareQueue' => $sending(fn (AMQPChannel $channel, string $mark) => amqpQueue($channel, $mark)->getName()),
    'consume' => $sending(function (AMQPChannel $channel, string $mark) {
        $queue = amqpQueue(new AMQPChannel($channel->getConnection()));
        amqpSend($queue, $mark);
        $queue->consume(function (AMQPEnvelope $message) use (&$body) {
            $body = $message->getBody();

            return false;
        });
        $queue->cancel();

        return $body;
    }, shared: false),
    'waitForConfirm' => $sending(function (AMQPChannel $channel, string $mark) {
        $channel = new AMQPChannel($channel->getConnection());
        $channel->confirmSelect();
        $channel->setConfirmCallback(fn () => false);
        $channel->setReturnCallback(function (int $code, string $text, string $exchange, string $key) use (&$returned) {
            $returned = $key;
        });
        (new AMQPExchange($channel))->publish('body', $mark, AMQP_MANDATORY);
        $channel->waitForConfirm();

        return $returned;
    }, shared: false),
];
showEndings($calls);
showContract($calls);

$queue = amqpQueue(amqpChannel());
$refusing = refusingPort();
showParity([
    'a large message' => fn () => [amqpSend($queue, str_repeat('x', 6_000_000)), strlen(amqpTake($queue))],
    'an empty queue' => fn () => $queue->get(AMQP_AUTOACK),
    'a closed channel' => function () {
        $queue = new AMQPQueue(amqpChannel());
        $queue->setName('missing');

        return $queue->get();
    },
    'the consumer times out' => fn () => amqpQueue(amqpChannel(options: ['read_timeout' => 0.02]))->consume(fn () => false),
    'the callback throws' => function () {
        amqpSend($queue = amqpQueue(amqpChannel()), 'a');
        $queue->consume(fn () => throw new Exception('mine'));
    },
    'a wrong vhost' => fn () => amqpChannel(options: ['vhost' => 'missing']),
    'refused' => fn () => amqpChannel($refusing),
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
declareQueue: overlap cancel deadline close share queue
consume: overlap cancel deadline close
waitForConfirm: overlap cancel deadline close
same as in plain PHP: 7 of 7
