<?php

declare(strict_types=1);

namespace Bench\Harness;

use Closure;

final class Row
{
    /**
     * @param array<string, Closure(): array<string, float>> $entries What to sample, by label.
     * @param list<Target> $targets
     * @param array<string, string> $compared The metrics to show beside the peers', each with its heading.
     * @param array<string, string> $listed The metrics to show for every entry, in a table of this row's own.
     */
    public function __construct(
        public readonly array $entries,
        public readonly array $targets,
        public readonly array $compared = [],
        public readonly array $listed = [],
    ) {}
}
