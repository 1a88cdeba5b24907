<?php

declare(strict_types=1);

namespace Bench\Harness;

/** Every sample of a run. */
final class Figures
{
    /** @var array<string, array<string, array<string, non-empty-list<float>>>> By row, entry and metric. */
    public array $samples = [];
    /** @var array<string, array<string, string>> Why an entry failed, by row and entry. */
    public array $failures = [];

    /** @param non-empty-list<float> $values */
    public static function median(array $values): float
    {
        sort($values);
        return $values[intdiv(count($values), 2)];
    }

    /** @param array<string, float> $sample */
    public function add(string $row, string $entry, array $sample): void
    {
        foreach ($sample as $metric => $value) {
            $this->samples[$row][$entry][$metric][] = (float) $value;
        }
    }

    /**
     * The best round, except that one early timer in any round counts. On a shared machine a round runs at one of
     * two speeds, and a median would compare one entry's slow rounds with another's fast ones.
     */
    public function get(string $row, string $entry, string $metric): ?float
    {
        $values = $this->samples[$row][$entry][$metric] ?? null;
        if ($values === null || isset($this->failures[$row][$entry])) {
            return null;
        }
        return in_array($metric, ['early', 'rate'], true) ? max($values) : min($values);
    }
}
