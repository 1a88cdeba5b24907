<?php

declare(strict_types=1);

namespace Bench\Contender;

interface Server
{
    /** Listens on loopback, announces the port, and answers each read with $reply, or else with what it read. */
    public function serve(?string $reply): void;
}
