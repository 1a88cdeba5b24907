<?php

declare(strict_types=1);

namespace Bench\Contender;

use Closure;

/** Hot loops stay inside each contender, so that none pays for an adapter. */
interface Tasks
{
    /**
     * Runs $count copies of $task concurrently, and waits for them all.
     *
     * @param Closure(): void $task
     */
    public function together(int $count, Closure $task): void;

    /** @return Closure(): void A task that yields $times times and then adds one to $finished. */
    public function yielder(int $times, int &$finished): Closure;

    /** @return Closure(float): mixed Sleeps that many seconds. */
    public function sleeper(): Closure;
}
