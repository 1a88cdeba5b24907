<?php

declare(strict_types=1);

namespace Scheduler\Symfony;

use Psr\Log\LoggerInterface;
use Scheduler\Task;
use Throwable;

/** @internal Logs the failures of tasks that nobody awaited. */
final class FailureLogger
{
    public function __construct(
        private readonly LoggerInterface $logger,
    ) {}

    public function __invoke(Throwable $error, Task $task): void
    {
        $this->logger->error('Task "{task}" failed, and nothing awaited it: {message}', [
            'task' => $task->name(),
            'message' => $error->getMessage(),
            'exception' => $error,
        ]);
    }
}
