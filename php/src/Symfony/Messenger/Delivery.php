<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Stamp\NonSendableStampInterface;

/** @internal A message that has been taken. As a stamp, it tells which one a later envelope stands for. */
final class Delivery implements NonSendableStampInterface
{
    /** @param ?string $id The transport's own, where no other message can have it. */
    public function __construct(
        public readonly string $transport,
        public readonly ?string $id,
        public Envelope $envelope,
    ) {}
}
