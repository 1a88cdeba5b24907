<?php

declare(strict_types=1);

use Random\Engine\Xoshiro256StarStar;
use Random\Randomizer;

require_once __DIR__ . '/grammar.php';
require_once __DIR__ . '/Statement.php';

/** Turns a seed into a program, the same one on every PHP. */
final class ProgramGenerator
{
    private const MAX_DEPTH = 5;

    private readonly Randomizer $random;

    /** @var array<string, int> */
    private readonly array $simple;

    /** @var array<string, int> */
    private readonly array $compound;

    public function __construct(int $seed)
    {
        $this->random = new Randomizer(new Xoshiro256StarStar($seed));
        $this->simple =
            $this->stressSome(SIMPLE_STATEMENTS) + ($this->random->getInt(0, 3) === 0 ? ABRUPT_STATEMENTS : []);
        $this->compound = $this->stressSome(COMPOUND_STATEMENTS);
    }

    public function program(): Statement
    {
        return $this->statement($this->pick(PROGRAMS), 0);
    }

    /** Features meet more often when each program has only some of them. */
    private function stressSome(array $weights): array
    {
        return array_map(fn(int $weight): int => $weight * [0, 0, 1, 1, 1, 5][$this->random->getInt(0, 5)], $weights);
    }

    private function pick(array $weights): string
    {
        $ticket = $this->random->getInt(0, max(0, array_sum($weights) - 1));
        foreach ($weights as $text => $weight) {
            $ticket -= $weight;
            if ($ticket < 0) {
                break;
            }
        }

        return $text;
    }

    private function statement(string $template, int $depth): Statement
    {
        $text = $this->expand($template);
        $blocks = [];
        while (count($blocks) < substr_count($text, 'BLOCK')) {
            $blocks[] = $this->block($depth + 1);
        }

        return new Statement($text, $blocks);
    }

    /** @return list<Statement> */
    private function block(int $depth): array
    {
        $block = [];
        for ($left = $depth === 1 ? $this->random->getInt(3, 7) : $this->random->getInt(0, 3); $left > 0; $left--) {
            $nests = $this->random->getInt(1, self::MAX_DEPTH) > $depth;
            $block[] = $this->statement($this->pick($nests ? $this->compound : $this->simple), $depth);
        }

        return $block;
    }

    private function expand(string $template): string
    {
        $pattern = '/<((?:[-=]>|[^<>])*+)>|\b(' . implode('|', array_keys(PHRASES)) . ')\b/';

        return preg_replace_callback(
            $pattern,
            function (array $match): string {
                $choices = isset($match[2]) ? [PHRASES[$match[2]]] : explode('|', $match[1]);

                return $this->expand($choices[$this->random->getInt(0, count($choices) - 1)]);
            },
            $template,
        );
    }
}
