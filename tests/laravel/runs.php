<?php

// Each run boots the application in a process of its own, as a request does, with the databases as they were seeded.

declare(strict_types=1);

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Http\Request;
use Scheduler\Deferred;

require_once __DIR__ . '/Installation.php';
require_once __DIR__ . '/app/autoload.php';

/** @param 'mysql'|'pgsql'|'sqlite' ...$drivers Only the first call counts. */
function install(string ...$drivers): Installation
{
    static $installation = null;

    return $installation ??= new Installation($drivers);
}

/**
 * Runs the scenario with its jobs one by one, and as tasks without the package and with it. Prints its result, and
 * how the runs with tasks differ.
 *
 * @param Closure(Closure(array<Closure>): array): mixed $scenario Gets the function that runs jobs.
 */
function compare(string $label, Closure $scenario, string $driver = 'mysql'): void
{
    $serial = runApart($scenario, serially(...), false, $driver);
    echo "{$label}: {$serial}\n";
    foreach (['without' => false, 'with' => true] as $word => $package) {
        $result = runApart($scenario, asTasks(...), $package, $driver);
        echo $result === $serial ? '' : "  but as tasks {$word} the package: {$result}\n";
    }
}

/** For what serial code has no counterpart of, such as a deadline or a selection that ends with its task. */
function inTasks(string $label, Closure $scenario, string $driver = 'mysql'): void
{
    $plain = runApart($scenario, asTasks(...), false, $driver);
    $package = runApart($scenario, asTasks(...), true, $driver);
    echo "{$label}: {$plain}\n", $package === $plain ? '' : "  but with the package: {$package}\n";
}

function withPackage(string $label, Closure $scenario, string $driver = 'mysql'): void
{
    echo "{$label}: ", runApart($scenario, asTasks(...), true, $driver), "\n";
}

/** Lets the other tasks run for a while. */
function wait(int $milliseconds = 2): void
{
    usleep($milliseconds * 1000);
}

/** In a task, waits until this many have come here, which proves that they overlap. Serial code goes on. */
function meet(string $place = 'here', int $count = 2): void
{
    static $places = [];
    if (Scheduler\Task::current() === null) {
        return;
    }
    [$arrived, $all] = $places[$place] ?? [0, new Deferred()];
    $places[$place] = [++$arrived, $all];
    if ($arrived === $count) {
        unset($places[$place]);
        $all->resolve();
    }
    $all->await(30.0);
}

/** Runs $work while a sibling is between its calls of meet('in') and meet('out'). */
function meanwhile(Closure $work): Closure
{
    return static function () use ($work): mixed {
        meet('in');
        try {
            return $work();
        } finally {
            meet('out');
        }
    };
}

/** The other side of meanwhile(). */
function letSiblingRun(): void
{
    meet('in');
    meet('out');
}

/** @return list<Closure> One job for each value. */
function jobsFor(iterable $values, Closure $job): array
{
    return array_map(static fn(mixed $value): Closure => static fn(): mixed => $job($value), [...$values]);
}

function sorted(iterable $values): array
{
    return collect($values)->sort()->values()->all();
}

function serially(array $jobs): array
{
    return array_map(static fn(Closure $job): mixed => caught($job)(), $jobs);
}

function asTasks(array $jobs): array
{
    return (new Scheduler())->all(array_map(caught(...), $jobs), timeout: 60.0);
}

function caught(Closure $job): Closure
{
    return static function () use ($job): mixed {
        try {
            return $job();
        } catch (Throwable $error) {
            return class_basename($error) . ': ' . $error->getMessage();
        }
    };
}

function runApart(Closure $scenario, Closure $run, bool $package, string $driver): string
{
    install()->seed();
    $file = tempnam(getenv('LARAVEL_TEST_FOLDER'), 'result');
    $pid = pcntl_fork();
    if ($pid === 0) {
        ob_get_level() > 0 && ob_end_clean();
        putenv("DB_CONNECTION={$driver}");
        putenv('REDIS_PREFIX=' . uniqueName());
        // What is logged shows in the result.
        ini_set('error_log', $file);
        try {
            $app = App\createApplication($package);
            $app->instance('request', Request::create('http://localhost/'));
            $app->make(Kernel::class)->bootstrap();
            $app->instance('request', $app['request']);
            $result = json_encode(
                $scenario($run),
                JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE | JSON_THROW_ON_ERROR,
            );
        } catch (Throwable $error) {
            $result = "broke with {$error->getMessage()} at {$error->getFile()}:{$error->getLine()}";
        }
        file_put_contents($file, $result, FILE_APPEND);
        exit();
    }
    $status = 0;
    pcntl_waitpid($pid, $status);

    // Some of Debian's libraries are older than its PHP.
    return (
        preg_replace('/^.*PHP Deprecated: .* in \/usr\/share\/.*\n/m', '', file_get_contents($file))
        . ($status === 0 ? '' : " broke with status {$status}")
    );
}
