<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Psr\Container\ContainerInterface;
use Symfony\Component\Messenger\Transport\Receiver\ReceiverInterface;
use Symfony\Component\Messenger\Transport\Sync\SyncTransport;

/** @internal Gives a slot's command stand-ins for the transports. */
final class SlotReceivers implements ContainerInterface
{
    public function __construct(
        private readonly Slot $slot,
        private readonly ContainerInterface $transports,
    ) {}

    public function get(string $id): ReceiverInterface
    {
        $transport = $this->transports->get($id);
        // The command knows that it has nothing to give.
        return $transport instanceof SyncTransport ? $transport : new SlotReceiver($this->slot, $id);
    }

    public function has(string $id): bool
    {
        return $this->transports->has($id);
    }
}
