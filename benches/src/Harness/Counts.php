<?php

declare(strict_types=1);

namespace Bench\Harness;

/** What one build did for a number of operations. */
final class Counts
{
    /** How often a process waits depends on how much is ready each time, and so on the pace of its peers. */
    private const WAITS = ['epoll_wait', 'epoll_pwait', 'epoll_pwait2', 'poll', 'ppoll', 'futex', 'sched_yield'];

    /** @param array<string, int> $systemCalls By name. */
    public function __construct(
        public readonly int $operations,
        public readonly int $instructions,
        public readonly array $systemCalls,
    ) {}

    public function instructionsEach(): float
    {
        return $this->instructions / $this->operations;
    }

    /** System calls other than waits. */
    public function callsEach(): float
    {
        return array_sum(array_diff_key($this->systemCalls, array_flip(self::WAITS))) / $this->operations;
    }

    public function waitsEach(): float
    {
        return array_sum(array_intersect_key($this->systemCalls, array_flip(self::WAITS))) / $this->operations;
    }

    public function orLess(?self $other): self
    {
        return $other !== null && $other->instructions < $this->instructions ? $other : $this;
    }

    /** Such as "read +20, write -3". */
    public function callsAgainst(self $baseline): string
    {
        $changes = [];
        foreach (array_keys($this->systemCalls + $baseline->systemCalls) as $name) {
            $change = ($this->systemCalls[$name] ?? 0) - ($baseline->systemCalls[$name] ?? 0);
            if ($change !== 0) {
                $changes[] = sprintf('%s %+d', $name, $change);
            }
        }
        return implode(', ', $changes);
    }

    /**
     * The margins for system calls are what two runs of one build can differ by.
     *
     * @param float $slack Multiplies the baseline's counts.
     */
    public function costsMoreThan(self $baseline, float $slack): bool
    {
        return (
            $this->instructionsEach() > (1.03 * $slack * $baseline->instructionsEach())
            || $this->callsEach() > ((1.01 * $slack * $baseline->callsEach()) + 0.001)
            || $this->waitsEach() > ((1.5 * $slack * $baseline->waitsEach()) + 0.05)
        );
    }
}
