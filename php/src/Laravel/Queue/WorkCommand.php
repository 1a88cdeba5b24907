<?php

declare(strict_types=1);

namespace Scheduler\Laravel\Queue;

use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\CallQueuedHandler;
use Illuminate\Queue\Console\WorkCommand as StockCommand;
use Illuminate\Queue\Events\JobFailed;
use Illuminate\Queue\Worker as StockWorker;
use Scheduler;
use Scheduler\CancelledError;
use Scheduler\Isolation;
use Symfony\Component\Console\Attribute\AsCommand;

/** `queue:work`, with several jobs at once. */
#[AsCommand(name: 'scheduler:work', description: self::DESCRIPTION)]
final class WorkCommand extends StockCommand
{
    private const DESCRIPTION = 'Process several jobs on the queue at once, in one process';
    private const OPTIONS = '
        {--concurrency=16 : The number of jobs to process at once}
        {--drain= : The number of seconds that a stopping worker waits for its jobs, before it puts them back}';

    protected $description = self::DESCRIPTION;

    private ?Lines $lines = null;

    public function handle(): ?int
    {
        $this->lines = null;
        $refusal = $this->refusal();
        if ($refusal !== null) {
            $this->components->error($refusal);
            return self::INVALID;
        }
        return parent::handle();
    }

    protected function configureUsingFluentDefinition(): void
    {
        $this->signature = str_replace('queue:work', 'scheduler:work', $this->signature) . self::OPTIONS;
        parent::configureUsingFluentDefinition();
    }

    protected function runWorker($connection, $queue): ?int
    {
        if ($this->option('once')) {
            return parent::runWorker($connection, $queue);
        }
        [$app, $stock] = [$this->laravel, $this->worker];
        $concurrency = (int) $this->option('concurrency');
        $services = new SlotServices($app, $connection, $concurrency);
        array_map($this->caution(...), array_filter([
            (new Transport($app, $connection))->whyItBlocks(),
            $stock::class === StockWorker::class ? null : 'This command does not use ' . $stock::class . '.',
        ]));

        Isolation::properties($this, 'latestStartedAt');
        $app->bindIf(CallQueuedHandler::class, Handler::class);
        $drain = $this->option('drain') === null ? INF : (float) $this->option('drain');
        // Jobs reach it there, to set shouldQuit.
        $this->worker = $app->instance('queue.worker', new Worker($stock, $services, new Slots($concurrency), $drain));
        try {
            return parent::runWorker($connection, $queue);
        } finally {
            $this->worker = $app->instance('queue.worker', $stock);
        }
    }

    protected function writeOutput(Job $job, $status, mixed ...$rest): void
    {
        Isolation::atomic(function () use ($job, $status, $rest): void {
            [$output, $this->output] = [$this->output, $this->lines ??= new Lines($this->output)];
            try {
                parent::writeOutput($job, $status, ...$rest);
            } finally {
                $this->output = $output;
            }
        });
    }

    /** The job has left the queue by now, so a deadline must not keep it out of the failure store. */
    protected function logFailedJob(JobFailed $event): void
    {
        if ($event->exception instanceof CancelledError) {
            $event->exception = Attempt::current()?->interruption($event->exception) ?? $event->exception;
        }
        (new Scheduler())->shield(fn() => parent::logFailedJob($event));
    }

    private function refusal(): ?string
    {
        $drain = $this->option('drain') ?? 0;
        return match (true) {
            !\extension_loaded('fiber_scheduler') => 'This command needs the fiber_scheduler extension.',
            !filter_var(\ini_get('fiber_scheduler.rules'), FILTER_VALIDATE_BOOL)
                => 'With fiber_scheduler.rules off, jobs would see each other\'s state.',
            (int) filter_var($this->option('concurrency'), FILTER_VALIDATE_INT) < 1
                => 'The --concurrency option must be a whole number of at least 1.',
            !is_numeric($drain) || $drain < 0 => 'The --drain option must be a number of seconds, of at least 0.',
            default => null,
        };
    }

    private function caution(string $message): void
    {
        $this->input->hasOption('json') && $this->option('json')
            ? $this->output->writeln(json_encode(['level' => 'warning', 'message' => $message]))
            : $this->components->warn($message);
    }
}
