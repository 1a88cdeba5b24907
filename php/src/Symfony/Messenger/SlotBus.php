<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\MessageBusInterface;
use Symfony\Component\Messenger\RoutableMessageBus;

/** @internal Runs what a slot's worker dispatches as a job. */
final class SlotBus extends RoutableMessageBus
{
    public function __construct(
        private readonly MessageBusInterface $bus,
        private readonly Jobs $jobs,
    ) {}

    public function dispatch(object $envelope, array $stamps = []): Envelope
    {
        return $this->jobs->run($envelope, fn(): Envelope => $this->bus->dispatch($envelope, $stamps));
    }

    public function getMessageBus(string $busName): MessageBusInterface
    {
        return new self($this->bus->getMessageBus($busName), $this->jobs);
    }
}
