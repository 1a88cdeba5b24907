--TEST--
A task that can never go on is cancelled from the first look: in a forked child, after exit() and after a fatal error
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/request.inc';

ini_set('display_errors', '0');
ini_set('error_log', '/dev/null');
$scheduler = new Scheduler();
$looks = [
    'isDone' => fn ($task) => $task->isDone(),
    'state' => fn ($task) => $task->state(),
    'error' => fn ($task) => $task->error(),
    'await' => fn ($task) => $task->await(),
    'tasks' => fn () => $scheduler->tasks(),
];
$afterEnding = fn (Closure $end) => function (Closure $look) use ($scheduler, $end) {
    register_shutdown_function($look);
    $scheduler->spawn($end)->await();
};
$stops = ['fork' => inChild(...), 'exit' => $afterEnding(fn () => exit(3)), 'fatal error' => $afterEnding(causeFatalError(...))];
foreach ($stops as $title => $stop) {
    section($title);
    foreach ($looks as $name => $look) {
        inChild(function () use ($scheduler, $stop, $name, $look) {
            $task = $scheduler->spawn(after(3600, null));
            $scheduler->yield();
            $stop(fn () => attempt($name, fn () => $look($task)));
        });
    }
}
?>
--EXPECT--
-- fork
isDone: true
state: Cancelled
error: CancelledError
await: throws CancelledError
tasks: []
-- exit
isDone: true
state: Cancelled
error: CancelledError
await: throws CancelledError
tasks: []
-- fatal error
isDone: true
state: Cancelled
error: CancelledError
await: throws CancelledError
tasks: []
