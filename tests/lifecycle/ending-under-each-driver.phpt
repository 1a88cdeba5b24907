--TEST--
A task ends the request while the top level, or a user's Fiber, drives the loop from each wait of the API
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/request.inc';

ini_set('display_errors', '0');
ini_set('error_log', '/dev/null');
$scheduler = new Scheduler();
$endings = ['exit' => fn () => exit(3), 'fatal error' => causeFatalError(...)];
foreach ($endings as $ending => $end) {
    $statuses = [];
    foreach (endlessWaits($scheduler) as $name => $wait) {
        $statuses[$name] = inChild(function () use ($scheduler, $name, $wait, $end) {
            register_shutdown_function(function () use ($scheduler, $wait, $end) {
                // The second time round, the loop has already seen one ending.
                $scheduler->spawn(fn () => [letTasksPark($scheduler), runFreshTasks() ? $end() : exit(1)]);
                (new Fiber($wait))->start();
                exit(2);
            });
            $scheduler->spawn(fn () => [letTasksPark($scheduler), $end()]);
            attempt("{$name} came back", $wait);
        });
    }
    show($ending, array_unique($statuses));
}
?>
--EXPECT--
exit: {sleep: "status 3"}
fatal error: {sleep: "status 255"}
