--TEST--
A Pool of 2 serves ten borrowers, some throwing and some cancelled, in any order
--FILE--
<?php
use Scheduler\Pool;

require __DIR__ . '/../support/core.php';

$outcomes = array_map(fn ($seed) => describe(Scheduler::simulate(function () {
    $scheduler = Scheduler::current();
    $open = $peak = $shared = 0;
    $pool = new Pool(function () use (&$open, &$peak) {
        $scheduler = Scheduler::current();
        $scheduler->yield();
        $peak = max($peak, ++$open);
        return (object) ['busy' => false];
    }, 2, close: function () use (&$open) { $open--; });
    $use = function (callable $work) use ($pool, &$shared) {
        return $pool->with(function ($resource) use ($work, &$shared) {
            $shared += $resource->busy;
            $resource->busy = true;
            try {
                return $work();
            } finally {
                $resource->busy = false;
            }
        });
    };
    $tasks = $scheduler->settle(array_map(fn ($number) => match ($number % 3) {
        0 => fn () => $use(after(1, 'served')),
        1 => fn () => $use(after(1, new Failure('query'))),
        2 => fn () => $scheduler->timeout($number / 2, fn () => $use(after(INF, null))),
    }, range(0, 9)));
    $both = $use(fn () => $use(fn () => 'both slots'));
    $pool->close();
    return [array_count_values(array_map(fn ($task) => outcome($task->await(...)), $tasks)), $both, compact('peak', 'shared', 'open')];
}, $seed)), range(1, 30));
echo implode("\n", array_unique($outcomes)), "\n";
?>
--EXPECT--
[{"served": 4, throws Failure(query): 3, throws TimeoutException: 3}, "both slots", {peak: 2, shared: 0, open: 0}]
