<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\CallQueuedHandler;

/** Keeps a job that was cut, and that caught the error with every other, from being taken for done. */
final class Handler extends CallQueuedHandler
{
    protected function dispatchThroughMiddleware(Job $job, $command): mixed
    {
        $result = parent::dispatchThroughMiddleware($job, $command);
        $attempt = Attempt::current();
        if ($attempt?->job === $job) {
            $attempt->isOver = $attempt->isCut() ? throw $attempt->interruption() : true;
        }
        return $result;
    }
}
