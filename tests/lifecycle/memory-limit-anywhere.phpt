--TEST--
memory_limit is reached by degrees, so that it strikes in the extension's own allocations
--EXTENSIONS--
pcntl
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind("PHP's allocator is off, and its limit with it");
?>
--FILE--
<?php
use Scheduler\{Channel, Deferred, TaskLocal};

require __DIR__ . '/request.inc';

ini_set('display_errors', '0');
ini_set('error_log', '/dev/null');
$scheduler = new Scheduler();
$forever = fn () => $scheduler->sleep(INF);
$channel = new Channel(PHP_INT_MAX);
$steps = [
    'queued tasks' => fn () => $scheduler->spawn(fn () => null),
    'parked tasks' => fn () => [$scheduler->spawn($forever), $scheduler->yield()],
    'nested groups' => $nest = function () use ($scheduler, &$nest) { $scheduler->all([$nest]); },
    'results' => fn () => $scheduler->settle([fn () => 1, fn () => throw new Failure()]),
    'cancellations' => fn () => thrownBy(fn () => $scheduler->timeout(0, $forever)),
    'buffered values' => fn () => $channel->send(new Deferred()),
    'task state' => fn () => $scheduler->spawn(fn () => [ob_start(), (new TaskLocal())->set([]), $forever()]) && $scheduler->yield(),
];
foreach ($steps as $name => $step) {
    $statuses = [];
    // Each amount of ballast moves the allocation that fails.
    foreach ([0, 5000, 70_000, 300_000] as $ballast) {
        $statuses[] = inChild(function () use ($scheduler, $step, $ballast) {
            register_shutdown_function(function () {
                ini_set('memory_limit', '-1');
                exit(str_contains(error_get_last()['message'], 'Allowed memory size') && runFreshTasks() ? 7 : 1);
            });
            ini_set('memory_limit', (string) (memory_get_usage(true) + (2 << 20)));
            $scheduler->spawn(function () use ($step, $ballast) {
                for ($kept = str_repeat('x', $ballast); true; $kept = [$kept, $step()]);
            })->await();
        });
    }
    show($name, array_unique($statuses));
}
?>
--EXPECT--
queued tasks: ["status 7"]
parked tasks: ["status 7"]
nested groups: ["status 7"]
results: ["status 7"]
cancellations: ["status 7"]
buffered values: ["status 7"]
task state: ["status 7"]
