<?php

declare(strict_types=1);

/** Watches the children of one call of all(), settle(), any(), map() or scope(). */
final class Group
{
    private int $running = 0;
    private bool $ended = false;

    public function __construct(
        private readonly World $world,
    ) {}

    public function child(Closure $body): Closure
    {
        return $this->world->body(function () use ($body): void {
            check(!$this->ended, 'a child started after its group ended');
            $this->running++;
            try {
                $body();
            } finally {
                $this->running--;
            }
        });
    }

    /** any() does not report the failures that come before its winner. */
    public function mayFailUnseen(iterable $children): Generator
    {
        foreach ($children as $key => $child) {
            yield $key => function () use ($child): void {
                try {
                    $child();
                } catch (Throwable $error) {
                    $this->world->observe($error);

                    throw $error;
                }
            };
        }
    }

    public function end(): void
    {
        check($this->running === 0, 'a child outlived its group');
        $this->ended = true;
    }
}
