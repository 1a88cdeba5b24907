--TEST--
The recipes of docs/workers.md keep one request's tasks out of the next, in stand-ins for the servers' loops
--INI--
error_log=/dev/null
--FILE--
<?php
require __DIR__ . '/../support/core.php';

preg_match_all('/```php\n(.*?)```/s', file_get_contents(__DIR__ . '/../../docs/workers.md'), $blocks);
[$frankenPhp, $roadRunner, $listener, $configuration] = $blocks[1];

/** Each request leaves a task that would go on in the next one. The second also fails. */
final class App
{
    public array $events = [];
    public int $request = 0;

    public function handle(): string
    {
        [$mine, $scheduler] = [++$this->request, new Scheduler()];
        $scheduler->spawn(function () use ($mine, $scheduler) {
            try {
                while ($this->request === $mine) {
                    $scheduler->yield();
                }
                $this->events[] = "LEAK $mine";
            } finally {
                $this->events[] = "stopped $mine";
            }
        });
        letTasksPark($scheduler);
        return $mine === 2 ? throw new Failure() : "page $mine";
    }

    public function report(): void { $this->events[] = 'error'; }
    public function hasMore(): bool { return $this->request < 3; }
}

function frankenphp_handle_request(callable $handler): bool
{
    global $app;
    if (!$app->hasMore()) {
        return false;
    }
    ob_start();
    $handler();
    $app->events[] = ob_get_clean();
    return true;
}

$psr7 = new class {
    public function waitRequest(): ?object { return $GLOBALS['app']->hasMore() ? new stdClass() : null; }
    public function respond(string $response): void { $GLOBALS['app']->events[] = $response; }
    public function getWorker(): self { return $this; }
    public function error(string $error): void { $GLOBALS['app']->report(); }
};

eval($listener);
$octane = '$listeners = [' . $configuration . '];
    while ($app->hasMore()) {
        try {
            $app->events[] = $app->handle();
            $event = OperationTerminated::class;
        } catch (Throwable) {
            $app->report();
            $event = WorkerErrorOccurred::class;
        }
        foreach (array_filter($listeners[$event], class_exists(...)) as $class) {
            (new $class())->handle(new stdClass());
        }
    }';

$withoutReset = str_replace('Scheduler::reset();', '', $roadRunner);
foreach (compact('frankenPhp', 'roadRunner', 'octane', 'withoutReset') as $name => $recipe) {
    $app = new App();
    eval($recipe);
    echo $name, ': ', implode(', ', array_filter($app->events)), "\n";
}
?>
--EXPECT--
frankenPhp: stopped 1, page 1, error, stopped 2, stopped 3, page 3
roadRunner: page 1, stopped 1, error, stopped 2, page 3, stopped 3
octane: page 1, stopped 1, error, stopped 2, page 3, stopped 3
withoutReset: page 1, LEAK 1, stopped 1, error, LEAK 2, stopped 2, page 3
