<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Closure;
use Doctrine\DBAL\Platforms\AbstractMySQLPlatform;
use Iterator;
use mysqli;
use PDO;
use PgSql;
use Relay\Relay;
use Symfony\Component\Messenger\Bridge\Doctrine\Transport\DoctrineReceivedStamp;
use Symfony\Component\Messenger\Bridge\Doctrine\Transport\DoctrineTransport;
use Symfony\Component\Messenger\Bridge\Doctrine\Transport\PostgreSqlConnection;
use Symfony\Component\Messenger\Bridge\Redis\Transport\RedisReceivedStamp;
use Symfony\Component\Messenger\Bridge\Redis\Transport\RedisTransport;
use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Exception\RuntimeException;
use Symfony\Component\Messenger\Stamp\DelayStamp;
use Symfony\Component\Messenger\Transport\Receiver\KeepaliveReceiverInterface;
use Symfony\Component\Messenger\Transport\Receiver\QueueReceiverInterface;
use Symfony\Component\Messenger\Transport\Receiver\ReceiverInterface;
use Symfony\Component\Messenger\Transport\Sender\SenderInterface;

/** @internal One transport, with all that the worker knows about single kinds of them. */
final class Source
{
    private ?int $notifyTimeout = null;

    /** @param list<string> $queues */
    public function __construct(
        public readonly string $name,
        public readonly ReceiverInterface $receiver,
        private readonly array $queues = [],
    ) {
        if ($queues !== [] && !$receiver instanceof QueueReceiverInterface) {
            $interface = QueueReceiverInterface::class;
            throw new RuntimeException("Receiver for \"{$name}\" does not implement \"{$interface}\".");
        }
    }

    /**
     * @param float $patience How many seconds it may wait for a notification.
     * @return Iterator<Delivery>
     */
    public function fetch(int $size, float $patience): Iterator
    {
        $this->limitWait($patience);
        $receiver = $this->receiver;
        foreach ($this->queues === [] ? $receiver->get($size) : $receiver->getFromQueues($this->queues, $size) as $it) {
            $stamp = $it->last(RedisReceivedStamp::class) ?? $it->last(DoctrineReceivedStamp::class);
            yield new Delivery($this->name, $stamp?->getId(), $it);
        }
    }

    /** Sends it again with the attempts that it had. Other brokers redeliver what was never acknowledged. */
    public function putBack(Delivery $delivery, int $delay): void
    {
        if ($delivery->id !== null && $this->receiver instanceof SenderInterface) {
            $this->receiver->send($delivery->envelope->withoutAll(DelayStamp::class)->with(new DelayStamp($delay)));
            $this->receiver->ack($delivery->envelope);
        }
    }

    public function keepAlive(Envelope $envelope, int $seconds): void
    {
        if ($this->receiver instanceof KeepaliveReceiverInterface) {
            $this->receiver->keepalive($envelope, $seconds);
        }
    }

    /** MySQL's polls lock the rows that they pass, and a poll that cannot go on keeps its locks. */
    public function giveUpOnLocks(): void
    {
        $database = $this->database();
        if ($database?->getDatabasePlatform() instanceof AbstractMySQLPlatform) {
            $database->executeStatement('SET innodb_lock_wait_timeout = 1');
        }
    }

    /** The client that the extension does not hook, if this transport is known to use one. */
    public function blockingClient(): ?string
    {
        $client = match (true) {
            $this->receiver instanceof RedisTransport => self::read($this->connection(), 'redis'),
            default => $this->database()?->getNativeConnection(),
        };
        $driver = $client instanceof PDO ? $client->getAttribute(PDO::ATTR_DRIVER_NAME) : null;
        return match (true) {
            $client instanceof Relay => $client::class,
            $driver !== null => \in_array($driver, ['mysql', 'pgsql'], true) ? null : "PDO's {$driver} driver",
            $this->database() === null, $client instanceof mysqli, $client instanceof PgSql\Connection => null,
            default => get_debug_type($client),
        };
    }

    /** Acknowledgements wait while a poll does. */
    private function limitWait(float $seconds): void
    {
        $connection = $this->receiver instanceof DoctrineTransport ? $this->connection() : null;
        if ($connection instanceof PostgreSqlConnection) {
            $this->notifyTimeout ??= (int) $connection->getConfiguration()['get_notify_timeout'];
            $milliseconds = min($this->notifyTimeout, (int) ($seconds * 1000));
            (fn(): int => $this->configuration['get_notify_timeout'] = $milliseconds)->call($connection);
        }
    }

    private function database(): ?object
    {
        return $this->receiver instanceof DoctrineTransport
            ? self::read($this->connection(), 'driverConnection')
            : null;
    }

    private function connection(): object
    {
        return self::read($this->receiver, 'connection');
    }

    private static function read(object $owner, string $property): ?object
    {
        $scope = $owner::class;
        while (!property_exists($scope, $property) && get_parent_class($scope) !== false) {
            $scope = get_parent_class($scope);
        }
        return Closure::bind(static fn(): ?object => $owner->{$property} ?? null, null, $scope)();
    }
}
