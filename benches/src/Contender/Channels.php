<?php

declare(strict_types=1);

namespace Bench\Contender;

interface Channels
{
    /** Bounces a counter between two tasks over the smallest channels there are. Returns its last value. */
    public function bounce(int $roundTrips): int;

    /** Sends the number 1 from one task to another $items times. Returns the sum received. */
    public function stream(int $items, int $capacity): int;
}
