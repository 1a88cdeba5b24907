<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Doctrine\DBAL\Connection;
use Doctrine\DBAL\Driver\Exception as DriverException;
use Psr\Container\ContainerInterface;
use Symfony\Component\EventDispatcher\EventDispatcherInterface;
use Symfony\Component\Messenger\Command\ConsumeMessagesCommand;
use Symfony\Component\Messenger\RoutableMessageBus;

/** @internal What a slot uses of its own container. */
final class SlotServices
{
    private readonly array $others;

    /**
     * @param iterable<Connection> $connections Those that have been built.
     * @param mixed ...$others With the three before it, the arguments of Messenger's own command.
     */
    public function __construct(
        private readonly iterable $connections,
        public readonly RoutableMessageBus $bus,
        public readonly ContainerInterface $receivers,
        public readonly EventDispatcherInterface $dispatcher,
        mixed ...$others,
    ) {
        $this->others = $others;
    }

    public function command(
        RoutableMessageBus $bus,
        ContainerInterface $receivers,
        ?ContainerInterface $rateLimiters,
    ): ConsumeMessagesCommand {
        $others = array_replace($this->others, [4 => $rateLimiters]);
        return new ConsumeMessagesCommand($bus, $receivers, $this->dispatcher, ...$others);
    }

    /** @return bool Whether there was an open transaction. */
    public function rollBack(): bool
    {
        $wasOpen = false;
        foreach ($this->connections as $connection) {
            // Without auto-commit, one is always open.
            while ($connection->isTransactionActive() && $connection->isAutoCommit()) {
                $wasOpen = true;
                try {
                    $connection->rollBack();
                } catch (DriverException) {
                    $connection->close();
                }
            }
        }
        return $wasOpen;
    }
}
