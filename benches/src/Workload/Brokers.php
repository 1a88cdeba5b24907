<?php

declare(strict_types=1);

namespace Bench\Workload;

use AMQPChannel;
use AMQPConnection;
use AMQPExchange;
use AMQPQueue;
use Closure;
use MongoDB\Driver\Command;
use MongoDB\Driver\Manager;
use PhpAmqpLib\Connection\AMQPStreamConnection;
use PhpAmqpLib\Message\AMQPMessage;
use PhpAmqpLib\Wire\AMQPTable;

/** One slow call of each client of MongoDB and RabbitMQ, which only `scripts/bench --heavy` starts. */
final class Brokers
{
    /** @return list<string> */
    public static function families(): array
    {
        return getenv('TEST_RABBITMQ_PORT') === false ? [] : ['mongodb', 'amqp', 'amqplib'];
    }

    /** @return null|Closure(): bool One call on a connection that is open, which says whether its reply was right. */
    public static function call(string $family): ?Closure
    {
        return match ($family) {
            'mongodb' => self::mongodb(),
            'amqp' => self::amqp(),
            'amqplib' => self::amqplib(),
            default => null,
        };
    }

    private static function mongodb(): Closure
    {
        $address = 'mongodb://127.0.0.1:' . databasePort('mongodb');
        $manager = new Manager($address, [], ['disableClientPersistence' => true]);
        $manager->selectServer();
        $sleep = new Command(['sleep' => 1, 'millis' => (int) (SlowServer::DELAY * 1000), 'lock' => 'none']);
        return static fn(): bool => $manager->executeCommand('admin', $sleep)->toArray()[0]->ok === 1.0;
    }

    private static function amqp(): Closure
    {
        $port = databasePort('rabbitmq');
        $connection = new AMQPConnection([
            'host' => '127.0.0.1',
            'port' => $port,
            'login' => 'test',
            'password' => 'test',
        ]);
        $connection->connect();
        $channel = new AMQPChannel($connection);
        [$due, $delayed] = [new AMQPQueue($channel), new AMQPQueue($channel)];
        $due->setFlags(AMQP_EXCLUSIVE);
        $due->declareQueue();
        $due->consume(null, AMQP_AUTOACK);
        $delayed->setFlags(AMQP_EXCLUSIVE);
        $delayed->setArguments(self::delayInto($due->getName()));
        $delayed->declareQueue();
        return static function () use ($channel, $due, $delayed): bool {
            (new AMQPExchange($channel))->publish('ok', $delayed->getName());
            $body = null;
            $due->consume(static function ($message) use (&$body): bool {
                $body = $message->getBody();
                return false;
            }, AMQP_JUST_CONSUME);
            return $body === 'ok';
        };
    }

    private static function amqplib(): Closure
    {
        loadLibrary('PhpAmqpLib');
        $connection = new AMQPStreamConnection('127.0.0.1', databasePort('rabbitmq'), 'test', 'test', heartbeat: 60);
        $channel = $connection->channel();
        [$due] = $channel->queue_declare(exclusive: true);
        $arguments = new AMQPTable(self::delayInto($due));
        [$delayed] = $channel->queue_declare(exclusive: true, arguments: $arguments);
        $body = null;
        $channel->basic_consume($due, no_ack: true, callback: static function (AMQPMessage $message) use (
            &$body,
        ): void {
            $body = $message->getBody();
        });
        return static function () use ($channel, $delayed, &$body): bool {
            $channel->basic_publish(new AMQPMessage('ok'), '', $delayed);
            $channel->wait();
            return $body === 'ok';
        };
    }

    /** @return array<string, int|string> The arguments of a queue whose messages move on after the delay. */
    private static function delayInto(string $queue): array
    {
        return [
            'x-message-ttl' => (int) (SlowServer::DELAY * 1000),
            'x-dead-letter-exchange' => '',
            'x-dead-letter-routing-key' => $queue,
        ];
    }
}
