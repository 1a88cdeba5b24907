<?php

declare(strict_types=1);

namespace Scheduler\Rules\Doctrine;

/** What a task waits to do with an entity manager. When none can go on, the lowest goes first. */
enum Goal: int
{
    case Read = 1;
    case Flush = 2;
    case Begin = 3;
    case Forget = 4;
}
