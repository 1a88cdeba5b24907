<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Illuminate\Console\OutputStyle;
use Symfony\Component\Console\Output\OutputInterface;

/**
 * Stands in for the output while Laravel writes a job's line in pieces, and writes it whole.
 *
 * Formatting those pieces would take a quarter of a busy worker's time, and most of them repeat.
 */
final class Lines
{
    private const MOST_REMEMBERED = 200;

    /** @var array<string, string> */
    private array $formatted = [];
    private string $line = '';

    public function __construct(
        private readonly OutputStyle $output,
    ) {}

    /** @param list<mixed> $arguments */
    public function __call(string $method, array $arguments): mixed
    {
        return $this->output->{$method}(...$arguments);
    }

    public function write(string $piece): void
    {
        if (\count($this->formatted) >= self::MOST_REMEMBERED) {
            $this->formatted = [];
        }
        $this->line .= $this->formatted[$piece] ??= (string) $this->output->getFormatter()->format($piece);
    }

    public function writeln(string $piece): void
    {
        $this->write($piece);
        [$line, $this->line] = [$this->line, ''];
        $this->output->getOutput()->writeln($line, OutputInterface::OUTPUT_RAW);
    }
}
