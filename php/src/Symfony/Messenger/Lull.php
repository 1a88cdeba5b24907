<?php

declare(strict_types=1);

namespace Scheduler\Symfony\Messenger;

/** @internal Why a slot gets no message. */
enum Lull
{
    case Idle;
    case Closed;
}
