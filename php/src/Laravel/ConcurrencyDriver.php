<?php

declare(strict_types=1);

namespace Scheduler\Laravel;

use Carbon\CarbonInterval;
use Closure;
use Illuminate\Contracts\Concurrency\Driver;
use Illuminate\Support\Defer\DeferredCallback;
use Scheduler;
use Scheduler\Task;

use function Illuminate\Support\defer;

/** Runs the Concurrency facade's closures as tasks, in this process. */
final class ConcurrencyDriver implements Driver
{
    /**
     * As with child processes, every closure runs to its end, and then the first failure in order is thrown.
     *
     * @param Closure|array<array-key, Closure> $tasks
     * @return array<array-key, mixed>
     */
    public function run(Closure|array $tasks, CarbonInterval|int|null $timeout = null): array
    {
        $seconds = $timeout instanceof CarbonInterval ? $timeout->totalSeconds : $timeout;
        $finished = (new Scheduler())->settle(\is_array($tasks) ? $tasks : [$tasks], $seconds);
        return array_map(static fn(Task $task): mixed => $task->await(), $finished);
    }

    /** @param Closure|array<array-key, Closure> $tasks */
    public function defer(Closure|array $tasks): DeferredCallback
    {
        return defer(fn(): array => $this->run($tasks));
    }
}
