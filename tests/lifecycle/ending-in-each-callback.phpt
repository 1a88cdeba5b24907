--TEST--
The request ends inside each kind of code that the extension calls
--EXTENSIONS--
pcntl
--FILE--
<?php
use Scheduler\{Channel, Pool, Scope, Semaphore, TaskLocal};

require __DIR__ . '/request.inc';

ini_set('display_errors', '0');
ini_set('error_log', '/dev/null');
$scheduler = new Scheduler();
$forever = fn () => $scheduler->sleep(INF);
$fail = fn () => throw new Failure();
$midway = function ($end) use ($forever) {
    yield $forever;
    $end();
};
$callers = [
    'onError of a task' => fn ($end) => [$scheduler->spawn($fail, $end), letTasksPark($scheduler)],
    'onError of a scheduler' => fn ($end) => [(new Scheduler($end))->spawn($fail) && true, letTasksPark($scheduler)],
    'iterable of all' => fn ($end) => $scheduler->all($midway($end), limit: 2),
    'iterable of map' => fn ($end) => [...$scheduler->map($midway($end), fn ($wait) => $wait(), 2)],
    'foreach over map' => function ($end) use ($scheduler, $forever) {
        foreach ($scheduler->map([$forever, time(...)], fn ($call) => $call(), 2) as $_) {
            $end();
        }
    },
    'scope' => fn ($end) => $scheduler->scope(fn (Scope $scope) => [$scope->spawn($forever), $end()]),
    'timeout in shield' => fn ($end) => $scheduler->shield(fn () => $scheduler->timeout(3600, $end)),
    'clean-up' => fn ($end) => $scheduler->timeout(0.001, fn () => [outcome($forever), $end()]),
    'Semaphore::with' => fn ($end) => (new Semaphore())->with($end),
    'Pool create' => fn ($end) => (new Pool($end, 1))->with(intval(...)),
    'Pool check' => fn ($end) => [($pool = new Pool(time(...), 1, $end))->with(intval(...)), $pool->with(intval(...))],
    'Pool close' => fn ($end) => [($pool = new Pool(time(...), 1, close: $end))->with(intval(...)), $pool->close()],
    'destructor of a result' => fn ($end) => [$scheduler->spawn(fn () => new OnDestruct($end)) && true, letTasksPark($scheduler)],
    'destructor of a task local' => function ($end) use ($scheduler) {
        $local = new TaskLocal();
        $scheduler->spawn(fn () => $local->set(new OnDestruct($end)))->await();
    },
    'destructor of a buffered value' => fn ($end) => (new Channel(1))->send(new OnDestruct($end)),
    'autoloader with a second waiter' => function ($end) use ($scheduler) {
        spl_autoload_register(fn () => [letTasksPark($scheduler), $end()]);
        $scheduler->all([fn () => new Missing(), fn () => new Missing()]);
    },
    'simulate' => fn ($end) => Scheduler::simulate($end),
    'trace' => fn ($end) => Scheduler::trace('/dev/null', fn () => $scheduler->all([$end, $forever])),
];
foreach (['exit' => fn () => exit(3), 'fatal error' => fn () => causeFatalError()] as $ending => $end) {
    $statuses = [];
    foreach ($callers as $name => $caller) {
        $statuses[$name] = inChild(function () use ($scheduler, $name, $caller, $end) {
            register_shutdown_function(fn () => runFreshTasks() || exit(1));
            $scheduler->spawn(fn () => attempt("{$name} came back", fn () => $caller($end)))->await();
        });
    }
    show($ending, array_unique($statuses));
}
?>
--EXPECT--
exit: {onError of a task: "status 3"}
fatal error: {onError of a task: "status 255"}
