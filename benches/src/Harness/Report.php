<?php

declare(strict_types=1);

namespace Bench\Harness;

/** A run's figures as Markdown tables. */
final class Report
{
    private const COLUMNS = [
        Setup::OURS,
        Setup::OURS_BLOCKING,
        Setup::BASELINE,
        Setup::BASELINE_BLOCKING,
        ...Setup::PEERS,
        Setup::FLOOR,
    ];
    private const UNITS = [
        'cpu' => 'µs',
        'package' => 'µs',
        'wall' => 'ms',
        'latency' => 'ms',
        'request-cpu' => 'ms',
        'task ends' => 'ms',
        'query ends' => 'ms',
        'early' => '%',
        'nanoseconds' => 'ns',
        'resident' => 'KB',
        'heap' => 'KB',
        'kept' => 'KB',
        'peak-heap' => 'MB',
        'peak-resident' => 'MB',
        'after all' => 'MB',
    ];

    /** @param array<string, Row> $rows */
    public function __construct(
        private readonly array $rows,
        private readonly Figures $figures,
    ) {}

    /** Three significant digits, and whole numbers from 100 up. */
    public static function number(float $value): string
    {
        return number_format($value, $value > 0 ? max(0, 2 - (int) floor(log10($value))) : 0);
    }

    /** Empty if no row has peers. */
    public function comparison(): string
    {
        $sampled = array_merge(...array_values($this->figures->samples), ...array_values($this->figures->failures));
        $columns = array_intersect(self::COLUMNS, array_keys($sampled));
        $lines = [];
        foreach ($this->rows as $name => $row) {
            foreach ($row->compared as $metric => $heading) {
                $cells = array_map(fn(string $entry): string => $this->cell($name, $entry, $metric), $columns);
                $lines[] = [$heading . ', ' . self::UNITS[$metric], ...$cells];
            }
        }
        return self::table(['Work', ...$columns], $lines);
    }

    public function listings(): string
    {
        $tables = '';
        foreach (array_filter($this->rows, static fn(Row $row): bool => $row->listed !== []) as $name => $row) {
            $line = fn(string $entry): array => [
                $entry,
                ...array_map(fn(string $metric): string => $this->cell(
                    $name,
                    $entry,
                    $metric,
                ), array_keys($row->listed)),
            ];
            $tables .= self::table([$name, ...array_values($row->listed)], array_map($line, array_keys($row->entries)));
        }
        return $tables;
    }

    public function targets(): string
    {
        $lines = [];
        foreach ($this->rows as $name => $row) {
            $lines = [
                ...$lines,
                ...array_map(fn(Target $target): ?array => $this->verdict($name, $target), $row->targets),
            ];
        }
        return self::table(['Row', 'Figure', 'Against', 'Result', 'Limit', 'Met'], array_filter($lines));
    }

    /** @return null|list<string> Null if the figure or its baseline was not measured. */
    private function verdict(string $row, Target $target): ?array
    {
        $label = implode(', ', array_diff([$row, $target->entry, $target->metric], [Setup::OURS, 'cpu', 'wall']));
        $label = str_replace(Setup::OURS . ', ', '', $label);
        if (isset($this->figures->failures[$row][$target->entry])) {
            return [$label, 'fails', '', '', '', '**no**'];
        }
        $figure = $this->figures->get($row, $target->entry, $target->metric);
        $baseline = $target->baseline($this->figures, $row);
        if ($figure === null || $baseline === null && $target->against !== []) {
            return null;
        }
        $unit = ' ' . self::UNITS[$target->metric];
        $result = $figure / ($baseline[1] ?? 1);
        return [
            $label,
            self::number($figure) . $unit,
            $baseline === null ? '' : self::number($baseline[1]) . "{$unit} ({$baseline[0]})",
            $baseline === null ? '' : sprintf($result < 0.1 ? '%.4f×' : '%.2f×', $result),
            round($target->limit, $target->limit < 0.1 ? 4 : 2) . ($baseline === null ? $unit : '×'),
            $result <= $target->limit ? 'yes' : '**no**',
        ];
    }

    private function cell(string $row, string $entry, string $metric): string
    {
        $figure = $this->figures->get($row, $entry, $metric);
        if ($figure === null) {
            return isset($this->figures->failures[$row][$entry]) ? 'fails' : '';
        }
        return self::number($figure);
    }

    /**
     * @param list<string> $headings
     * @param array<list<string>> $lines
     */
    public static function table(array $headings, array $lines): string
    {
        if ($lines === []) {
            return '';
        }
        $widths = array_map(static fn(int $column): int => max(array_map(
            iconv_strlen(...),
            array_column([$headings, ...$lines], $column),
        )), array_keys($headings));
        $pad = static fn(string $cell, int $width): string => $cell . str_repeat(' ', $width - iconv_strlen($cell));
        $format = static fn(array $cells): string => '| ' . implode(' | ', array_map($pad, $cells, $widths)) . " |\n";
        $rule = array_map(static fn(int $width): string => str_repeat('-', $width), $widths);
        return implode('', array_map($format, [$headings, $rule, ...$lines])) . "\n";
    }
}
