<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Transport\Receiver\QueueReceiverInterface;

/** @internal Stands for a transport in a slot's worker. The intake applies the queues and the fetch size. */
final class SlotReceiver implements QueueReceiverInterface
{
    public function __construct(
        private readonly Slot $slot,
        private readonly string $transport,
    ) {}

    public function get(int $fetchSize = 1): iterable
    {
        return $this->slot->receive($this->transport);
    }

    public function getFromQueues(array $queueNames, int $fetchSize = 1): iterable
    {
        return $this->get();
    }

    public function ack(Envelope $envelope): void
    {
        $this->slot->settle('ack', $envelope);
    }

    public function reject(Envelope $envelope): void
    {
        $this->slot->settle('reject', $envelope);
    }
}
