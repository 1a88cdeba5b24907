<?php

// Runs a queue worker inside a scenario of runs.php. A job's code stays in this process, so it can be any closure.

declare(strict_types=1);

use Illuminate\Bus\Batchable;
use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Support\Facades\Artisan;
use Illuminate\Support\Facades\DB;

require_once __DIR__ . '/runs.php';

class Errand implements ShouldQueue
{
    use Batchable;
    use InteractsWithQueue;
    use Queueable;

    /** @var list<Closure> */
    private static array $code = [];

    public ?int $tries = null;
    public ?int $timeout = null;
    public ?int $backoff = null;
    public ?int $maxExceptions = null;
    public bool $failOnTimeout = false;
    private readonly int $index;

    /** @param Closure(self): mixed $work */
    public function __construct(Closure $work, mixed ...$properties)
    {
        $this->index = array_push(self::$code, $work) - 1;
        foreach ($properties as $name => $value) {
            $this->{$name} = $value;
        }
    }

    public function handle(): void
    {
        self::$code[$this->index]($this);
    }

    public function failed(Throwable $error): void
    {
        note('failed() got ' . class_basename($error));
    }
}

function enqueue(Closure $work, mixed ...$properties): void
{
    dispatch(new Errand($work, ...$properties));
}

/** @return list<mixed> All that has been noted. */
function note(mixed ...$values): array
{
    static $notes = [];
    array_push($notes, ...$values);

    return $notes;
}

/** @return list<string> The first line of each exception in the failure store. */
function failures(): array
{
    $firstLine = static fn(string $text): string => class_basename(explode(' in /', $text)[0]);

    return sorted(DB::table('failed_jobs')->pluck('exception')->map($firstLine));
}

/**
 * Prints the scenario's result on the Redis queue, and how it differs on the database queue.
 *
 * @param Closure(Closure(string): int): mixed $scenario Gets the function that runs a worker with more options.
 * @param bool $isLikeStock Whether to print how it differs under queue:work too.
 */
function withWorker(string $label, Closure $scenario, bool $isLikeStock = false, string $driver = 'mysql'): void
{
    $run = static fn(string $command, string $queue): string => runApart(
        static function () use ($scenario, $command, $queue): mixed {
            config(['queue.default' => $queue]);

            return $scenario(static fn(string $options = '--stop-when-empty'): int => Artisan::call(
                "{$command} --sleep=0.02 {$options}",
            ));
        },
        asTasks(...),
        true,
        $driver,
    );
    $result = $run('scheduler:work', 'redis');
    echo "{$label}: {$result}\n";
    foreach ([
        'scheduler:work' => 'database',
        ...($isLikeStock ? ['queue:work' => 'redis'] : []),
    ] as $command => $queue) {
        $other = $run($command, $queue);
        echo $other === $result ? '' : "  but under {$command} {$queue}: {$other}\n";
    }
}
