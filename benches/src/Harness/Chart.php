<?php

declare(strict_types=1);

namespace Bench\Harness;

/** Bars of our CPU time beside the best peer's, as SVG. Each pair has its own scale. */
final class Chart
{
    private const WIDTH = 760;
    private const TOP = 44;
    private const ROW_HEIGHT = 42;
    private const LABEL_WIDTH = 230;
    private const BAR_WIDTH = 330;

    /** @param array<string, Row> $rows */
    public static function draw(array $rows, Figures $figures): string
    {
        [$shapes, $y] = ['', self::TOP];
        foreach ($rows as $name => $row) {
            $ours = $figures->get($name, Setup::OURS, 'cpu');
            $peer = (new Target(1, Setup::PEERS))->baseline($figures, $name);
            if ($ours === null || $peer === null || !isset($row->compared['cpu'])) {
                continue;
            }
            $longest = max($ours, $peer[1]);
            $shapes .= sprintf('<text x="16" y="%d">%s</text>%s', $y + 20, $row->compared['cpu'], "\n");
            $shapes .= self::bar($y, Setup::OURS, $ours, $longest, '#1f6feb');
            $shapes .= self::bar($y + 16, $peer[0], $peer[1], $longest, '#afb8c1');
            $y += self::ROW_HEIGHT;
        }
        [$width, $height] = [self::WIDTH, $y + 8];
        return <<<SVG
            <svg xmlns="http://www.w3.org/2000/svg" width="{$width}" height="{$height}" font-family="sans-serif" font-size="13" fill="#1f2328">
            <rect width="100%" height="100%" fill="#fff"/>
            <text x="16" y="26" font-weight="bold">CPU time for each operation, beside the best peer. Shorter is better; each pair has its own scale.</text>
            {$shapes}</svg>

            SVG;
    }

    private static function bar(int $y, string $label, float $value, float $longest, string $colour): string
    {
        $length = (int) round((self::BAR_WIDTH * $value) / $longest);
        return sprintf(
            '<rect x="%d" y="%d" width="%d" height="14" fill="%s"/><text x="%d" y="%d" font-size="12">%s µs, %s</text>'
            . "\n",
            self::LABEL_WIDTH,
            $y,
            $length,
            $colour,
            self::LABEL_WIDTH + $length + 6,
            $y + 11,
            Report::number($value),
            $label,
        );
    }
}
