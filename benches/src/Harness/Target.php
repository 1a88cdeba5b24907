<?php

declare(strict_types=1);

namespace Bench\Harness;

/** A limit on one figure, or on its ratio to another figure of the same run. Lower is always better. */
final class Target
{
    /**
     * @param list<string> $against Entries, of which the best is the baseline. Empty for an absolute limit.
     * @param array{row?: string, metric?: string} $baselineIn Where the baseline is, if not beside the figure.
     */
    public function __construct(
        public readonly float $limit,
        public readonly array $against = [],
        public readonly string $entry = Setup::OURS,
        public readonly string $metric = 'cpu',
        private readonly array $baselineIn = [],
    ) {}

    /** @return null|array{string, float} The baseline's label and figure, if one was measured. */
    public function baseline(Figures $figures, string $row): ?array
    {
        [$row, $metric] = [$this->baselineIn['row'] ?? $row, $this->baselineIn['metric'] ?? $this->metric];
        $values = array_map(static fn(string $entry): ?float => $figures->get($row, $entry, $metric), $this->against);
        $measured = array_filter(array_combine($this->against, $values));
        asort($measured);
        $best = array_key_first($measured);
        return $best === null ? null : [implode(', ', [$best, ...$this->baselineIn]), $measured[$best]];
    }
}
