<?php

declare(strict_types=1);

namespace Scheduler\Rules\Laravel;

use Closure;

/**
 * A task's own version of a service or driver that is otherwise shared: it replaced, forgot or reconfigured it.
 *
 * Its children see it too. A singleton or driver that is built from it is kept here as well, so that one tenant's
 * connection or request does not reach other tasks inside a shared object.
 */
final class Choice
{
    private static int $count = 0;

    /** @var array<string, array{mixed}> */
    public array $kept = [];
    /** @var list<Closure> What to do when no task has this choice any more. */
    public array $cleanUps = [];
    /** @var ?array{mixed, bool} What the task has bound the service to, and whether as a singleton. */
    public ?array $binding = null;
    private readonly int $order;

    /**
     * @param bool $hides Whether a shared one that exists already is out of use.
     * @param mixed $origin What the shared one is made of.
     */
    private function __construct(
        public readonly bool $hides,
        public readonly mixed $origin,
    ) {
        $this->order = self::$count++;
    }

    public function __destruct()
    {
        foreach ($this->cleanUps as $cleanUp) {
            $cleanUp();
        }
    }

    public static function make(string $key, bool $hides, mixed $origin): self
    {
        $choice = new self($hides, Own::$choices[$key]->origin ?? $origin);
        $choice->binding = Own::$choices[$key]->binding ?? null;
        return Own::$choices[$key] = $choice;
    }

    /** @return ?array{mixed} */
    public static function find(string $key): ?array
    {
        [$found, $oldest] = [null, Own::$choices[$key]->order ?? 0];
        foreach (Own::$choices as $choice) {
            if (isset($choice->kept[$key]) && $choice->order >= $oldest) {
                [$found, $oldest] = [$choice, $choice->order];
            }
        }
        $found?->use();
        return $found?->kept[$key];
    }

    public function use(): void
    {
        if (Own::$setup !== null && $this->order >= (Own::$used->order ?? 0)) {
            Own::$used = $this;
        }
    }
}
