<?php

declare(strict_types=1);

namespace Bench\Contender;

use Closure;

interface Pools extends Tasks
{
    /**
     * @template T of object
     * @param Closure(): T $create
     * @return Closure(Closure(T): int): int Lends one of at most $max resources to its argument.
     */
    public function lender(Closure $create, int $max): Closure;
}
