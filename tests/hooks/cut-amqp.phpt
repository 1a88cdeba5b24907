--TEST--
ext-amqp survives a cancellation at any byte, and connects again
--EXTENSIONS--
amqp
openssl
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutHeavyServer('rabbitmq');
?>
--FILE--
<?php
require __DIR__ . '/support/cuts.php';
require __DIR__ . '/support/amqp.php';

$talk = fn (array $options) => function (int $port, string $token, stdClass $kept) use ($options) {
    $kept->connection = amqpConnection($port, $options);
    $kept->connection->connect();
    $kept->queue = $queue = new AMQPQueue($channel = new AMQPChannel($kept->connection));
    $queue->setFlags(AMQP_EXCLUSIVE);
    $queue->declareQueue();
    $channel->confirmSelect();
    $channel->setConfirmCallback(fn () => false);
    foreach (['first', $token] as $body) {
        amqpSend($queue, $body);
        $channel->waitForConfirm();
    }
    $queue->get(AMQP_AUTOACK);
    $queue->consume(function (AMQPEnvelope $message) use (&$body) {
        $body = $message->getBody();

        return false;
    });
    $kept->connection->disconnect();

    return $body;
};
$reuse = function (string $token, stdClass $kept) {
    $isClosed = !$kept->connection->isConnected() && givesTokenOrFails('', fn () => ($kept->queue ?? null)?->get());
    $kept->connection->connect();
    $isOpen = ($channel = new AMQPChannel($kept->connection))->isConnected();
    $kept->connection->disconnect();

    return $isClosed && $isOpen;
};

showCuts('plain', databasePort('rabbitmq'), $talk([]), $reuse, stride: 5);
showCuts('TLS', secureDatabasePort('rabbitmq'), $talk(['cacert' => selfSignedCertificate(), 'verify' => false]), $reuse, stride: 61);
?>
--EXPECT--
plain: ["cut, then whole"]
TLS: ["cut, then whole"]
