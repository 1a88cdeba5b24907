<?php

declare(strict_types=1);

namespace Scheduler\Rules;

use Closure;
use Scheduler\Internal\Origin;
use Scheduler\Internal\Seam;
use Scheduler\Task;
use Scheduler\TaskLocal;

/**
 * The code that spawned a task.
 *
 * Some variables hold both what a task selects and what it adds, such as a table of hooks. Isolate such a variable,
 * and when the task ends, repeat its additions in its spawner.
 */
final class Spawner
{
    /** @var ?TaskLocal<?self> */
    private static ?TaskLocal $current = null;

    private function __construct(
        private readonly Origin $origin,
        private readonly ?self $above,
    ) {}

    /**
     * Like `Task::around()`, but $wrap gets the spawner too.
     *
     * @param Closure(callable(): mixed, self): (callable(): mixed) $wrap
     */
    public static function around(Closure $wrap): void
    {
        /** @var TaskLocal<?self> $current */
        $current = self::$current ?? new TaskLocal();
        self::$current = $current;
        Task::around(static function (callable $task) use ($wrap, $current): Closure {
            $origin = Origin::here();
            $above = $current->get();
            while ($above !== null && ($above->origin->task() === $origin->task() || !$above->origin->isRunning())) {
                $above = $above->above;
            }
            $spawner = new self($origin, $above);
            $wrapped = $wrap($task, $spawner);
            return static function () use ($wrapped, $spawner, $current): mixed {
                $current->set($spawner);
                return $wrapped();
            };
        });
    }

    /** Calls $fn, which must not wait, with the spawner's isolated variables. If that has ended, with its spawner's. */
    public function run(Closure $fn): void
    {
        if (!Seam::withVariablesOf($this->origin, $fn)) {
            $this->above === null ? Seam::withVariablesOf(Origin::outsideTasks(), $fn) : $this->above->run($fn);
        }
    }
}
