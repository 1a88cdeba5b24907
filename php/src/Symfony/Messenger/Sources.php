<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Closure;
use Iterator;
use Scheduler;
use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Exception\TransportException;
use Throwable;

/** @internal The transports in their order of priority, and the messages in hand. One task at a time may call it. */
final class Sources
{
    /** Seconds for which a poll may hold the loop before the user is told. */
    private const STALL = 0.25;

    /** @var array<string, Source> */
    private array $sources = [];

    /** @var array<int, Delivery> */
    private array $inHand = [];

    /** @var ?Iterator<Delivery> What the last poll has yet to give. */
    private ?Iterator $batch = null;

    /** @var array<string, bool> For each transport that has been polled, whether the user was warned of it. */
    private array $isWarnedOf = [];

    /** @param list<string> $names */
    public function __construct(
        private readonly MainServices $services,
        private readonly Invocation $invocation,
        private readonly Scheduler $scheduler,
        array $names,
    ) {
        foreach ($names as $name) {
            $this->sources[$name] = new Source(
                $name,
                $services->receivers->get($name),
                $invocation->input->getOption('queues'),
            );
        }
    }

    /** @return array<int, Delivery> */
    public function inHand(): array
    {
        return $this->inHand;
    }

    /** @param int $room How many messages may be taken, if a transport gives several. */
    public function take(int $room): ?Delivery
    {
        $this->batch?->next();
        $delivery = $this->nextOfBatch();
        foreach ($this->sources as $source) {
            $delivery ??= $this->poll($source, $room);
        }
        return $delivery === null ? null : ($this->inHand[spl_object_id($delivery)] = $delivery);
    }

    /** @param 'ack'|'reject' $method */
    public function settle(string $method, Delivery $delivery, Envelope $envelope): void
    {
        $this->forget($delivery);
        $receiver = $this->sources[$delivery->transport]->receiver;
        try {
            $receiver->{$method}($envelope);
        } catch (TransportException $error) {
            // One lost connection would otherwise have every message in hand handled again.
            try {
                $receiver->{$method}($envelope);
            } catch (TransportException) {
                throw $error;
            }
        }
    }

    public function putBack(Delivery $delivery, int $delay): void
    {
        $this->forget($delivery);
        $this->sources[$delivery->transport]->putBack($delivery, $delay);
    }

    public function forget(Delivery $delivery): void
    {
        unset($this->inHand[spl_object_id($delivery)]);
    }

    /** @param ?Closure(string): Source $find Gives another connection to a transport. Then any code may call this. */
    public function keepAlive(?Closure $find = null): void
    {
        foreach ($this->inHand as $delivery) {
            $context = ['transport' => $delivery->transport, 'message_id' => $delivery->id];
            $this->services->logger?->info('Sending keepalive request.', $context);
            try {
                $source = $find === null ? $this->sources[$delivery->transport] : $find($delivery->transport);
                $source->keepAlive($delivery->envelope, $this->invocation->keepalive);
            } catch (Throwable $error) {
                $context += ['error' => $error->getMessage(), 'exception' => $error];
                $this->services->logger?->warning('Keepalive request failed: {error}', $context);
            }
        }
    }

    private function poll(Source $source, int $room): ?Delivery
    {
        [$start, $switches] = [$this->scheduler->now(), $this->scheduler->stats()['switches']];
        $this->batch = $source->fetch(min($room, $this->invocation->fetchSize()), $this->inHand === [] ? 1.0 : 0.05);
        $delivery = $this->nextOfBatch();
        $hasStalled =
            ($this->scheduler->now() - $start) > self::STALL && $this->scheduler->stats()['switches'] === $switches;
        $this->warnIfBlocking($source, $hasStalled);
        return $delivery;
    }

    /** A transport may deliver a message again while it is in hand, which a worker with one slot never lives to see. */
    private function nextOfBatch(): ?Delivery
    {
        for (; $this->batch?->valid(); $this->batch->next()) {
            if (!$this->isInHand($this->batch->current())) {
                return $this->batch->current();
            }
        }
        return $this->batch = null;
    }

    private function isInHand(Delivery $delivery): bool
    {
        foreach ($delivery->id === null ? [] : $this->inHand as $other) {
            if ($other->id === $delivery->id && $other->transport === $delivery->transport) {
                return true;
            }
        }
        return false;
    }

    /** The first poll loads classes, so its time says nothing. */
    private function warnIfBlocking(Source $source, bool $hasStalled): void
    {
        $client = match ($this->isWarnedOf[$source->name] ?? null) {
            null => $source->blockingClient(),
            false => $hasStalled ? 'a client' : null,
            true => null,
        };
        $this->isWarnedOf[$source->name] = $client !== null || ($this->isWarnedOf[$source->name] ?? false);
        if ($client !== null) {
            $this->invocation->warn(
                "The transport \"{$source->name}\" uses {$client}, which still blocks: while it waits, no handler runs.",
            );
        }
    }
}
