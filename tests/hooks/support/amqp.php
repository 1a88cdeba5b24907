<?php

declare(strict_types=1);

require_once __DIR__ . '/hooks.php';
require_once __DIR__ . '/ProxyProcess.php';

const AMQP_HEARTBEAT_FRAME = "\x08\0\0\0\0\0\0\xce";

function amqpConnection(?int $port = null, array $options = []): AMQPConnection
{
    $port ??= databasePort('rabbitmq');

    return new AMQPConnection(
        $options + ['host' => '127.0.0.1', 'port' => $port, 'login' => 'test', 'password' => 'test'],
    );
}

function amqpChannel(?int $port = null, array $options = []): AMQPChannel
{
    $connection = amqpConnection($port, $options);
    $connection->connect();

    return new AMQPChannel($connection);
}

/** Declares it, and the server drops it some minutes after its last use. */
function amqpQueue(AMQPChannel $channel, ?string $name = null): AMQPQueue
{
    $queue = new AMQPQueue($channel);
    $queue->setName($name ?? uniqueName());
    $queue->setFlags(AMQP_DURABLE);
    $queue->setArgument('x-expires', 300_000);
    $queue->declareQueue();

    return $queue;
}

/** Publishes on the queue's own channel, or on another. */
function amqpSend(AMQPQueue $queue, string $body, ?AMQPChannel $channel = null): void
{
    (new AMQPExchange($channel ?? $queue->getChannel()))->publish($body, $queue->getName());
}

/** Waits for the next message, and acknowledges it. */
function amqpTake(AMQPQueue $queue): string
{
    $message = null;
    runUntil(new Scheduler(), 'a message comes', static function () use ($queue, &$message): bool {
        $message = $queue->get(AMQP_AUTOACK);

        return $message instanceof AMQPEnvelope;
    });

    return $message->getBody();
}

/** Runs $body, which gets a port, as a task until it has sent a heartbeat. Gives how it ends when it is cancelled. */
function runUntilHeartbeat(Closure $body): string
{
    [$scheduler, $proxy] = [new Scheduler(), new ProxyProcess(databasePort('rabbitmq'))];
    $task = $scheduler->spawn(static function () use ($body, $proxy): void {
        while (true) {
            try {
                $body($proxy->port);
            } catch (AMQPException|PhpAmqpLib\Exception\AMQPExceptionInterface) {
                // A stall of the machine makes either side miss a heartbeat.
                usleep(1000);
            }
        }
    });
    runUntil($scheduler, 'one is sent', static fn(): bool => $proxy->timesSent(AMQP_HEARTBEAT_FRAME) > 0);
    $task->cancel();

    return resultOf($task);
}
