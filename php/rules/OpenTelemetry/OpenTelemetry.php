<?php

declare(strict_types=1);

namespace Scheduler\Rules\OpenTelemetry;

use Fiber;
use OpenTelemetry\Context\Context;
use OpenTelemetry\Context\FiberBoundContextStorage;
use OpenTelemetry\Context\FiberBoundContextStorageExecutionAwareBC as DefaultStorage;
use Scheduler;
use Scheduler\Rules\Call;
use Scheduler\Rules\Framework;
use Scheduler\Rules\Rules;
use Scheduler\Task;

/** The default storage keeps a context for each Fiber, and leaves it to the Fiber's maker to attach the first. */
final class OpenTelemetry implements Framework
{
    public function versions(): string
    {
        return 'context 1.1 and later';
    }

    public function code(): array
    {
        return ['OpenTelemetry\Context\*'];
    }

    public function define(Rules $rules): void
    {
        $rules->class(DefaultStorage::class)->loaded(static fn() => Task::around(self::inSpawnersContext(...)));
        $rules->class(FiberBoundContextStorage::class)->around('?triggerNotInitializedFiberContextWarning', static function (Call $call): void {
            if (!self::mayUseMainContext()) {
                $call->proceed();
            }
        });
    }

    private static function inSpawnersContext(callable $task): callable
    {
        $storage = Context::storage();
        if (!$storage instanceof DefaultStorage && !$storage instanceof FiberBoundContextStorage) {
            return $task;
        }
        $context = $storage->current();

        return static function () use ($task, $storage, $context): mixed {
            $scope = $storage->attach($context);
            try {
                return $task();
            } finally {
                $scope->detach();
            }
        };
    }

    /**
     * The storage falls back on the main program's context. That is right for a stand-in, and for a task that is older
     * than the storage. A Fiber that the application made still needs the warning.
     */
    private static function mayUseMainContext(): bool
    {
        /** @var list<array{class?: string}> $frames */
        $frames = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
        $isInUsersFiber = \in_array(Fiber::class, array_column($frames, 'class'), strict: true);

        return Scheduler::current() !== null && !$isInUsersFiber && class_exists(DefaultStorage::class, false);
    }
}
