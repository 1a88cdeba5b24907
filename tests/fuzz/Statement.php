<?php

declare(strict_types=1);

/** A piece of a generated program: PHP text in which each BLOCK stands for a list of further statements. */
final class Statement
{
    /** @param list<list<Statement>> $blocks */
    public function __construct(
        private readonly string $text,
        private readonly array $blocks,
    ) {}

    public function source(string $indent = ''): string
    {
        $parts = explode('BLOCK', $this->text);
        $source = $indent . array_shift($parts);
        foreach ($parts as $index => $part) {
            $lines = array_map(static fn(self $inner): string => $inner->source(
                "{$indent}    ",
            ), $this->blocks[$index]);
            $source .= ($lines === [] ? '{}' : "{\n" . implode('', $lines) . "{$indent}}") . $part;
        }

        return "{$source}\n";
    }

    /** @return iterable<Statement> Copies with one statement removed, or replaced by one of its blocks. */
    public function simplifications(): iterable
    {
        foreach ($this->blocks as $index => $block) {
            foreach ($block as $position => $inner) {
                foreach ($inner->replacements() as $replacement) {
                    $blocks = $this->blocks;
                    array_splice($blocks[$index], $position, 1, $replacement);

                    yield new self($this->text, $blocks);
                }
            }
        }
    }

    /** @return iterable<list<Statement>> */
    private function replacements(): iterable
    {
        yield [];
        yield from array_filter($this->blocks);
        foreach ($this->simplifications() as $simpler) {
            yield [$simpler];
        }
    }
}
