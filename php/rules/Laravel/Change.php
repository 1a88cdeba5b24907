<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;

/** A link in the list of what set-up has changed. Each task holds its place in it, so the links behind all are freed. */
final class Change
{
    public static self $last;
    public ?self $next = null;

    public function __construct(
        public readonly ?Closure $apply = null,
    ) {}
}
