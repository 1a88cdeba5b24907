--TEST--
A seed shuffles the order of ready tasks, the same way each time
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$order = function () {
    $scheduler = Scheduler::current() ?? new Scheduler();
    $order = '';
    $scheduler->all(array_map(function ($name) use ($scheduler, &$order) {
        return function () use ($scheduler, $name, &$order) {
            $order .= $name;
            $scheduler->sleep(0.001);
            $order .= $name;
        };
    }, range('a', 'e')));
    return $order;
};
$seeds = [...range(0, 17), -1, PHP_INT_MAX];
$orders = fn (array $seeds) => array_map(fn ($seed) => Scheduler::simulate($order, $seed), $seeds);
$first = $orders($seeds);
show('distinct orders', count(array_unique($first)) > 15);
show('each task ran twice', array_unique(array_map(fn ($order) => describe(array_values(count_chars($order, 1))), $first)));
show('replayed in another sequence', array_reverse($orders(array_reverse($seeds))) === $first);
show('no seed', Scheduler::simulate($order));
Scheduler::simulate($order, 1);
show('afterwards', $order());

show('timers keep their order', array_unique(array_map(fn ($seed) => Scheduler::simulate(
    fn () => implode(' ', [...Scheduler::current()->map([3, 1, 2], fn ($seconds) => after($seconds, $seconds)(), 3)]),
    $seed,
), $seeds)));
?>
--EXPECT--
distinct orders: true
each task ran twice: ["[2, 2, 2, 2, 2]"]
replayed in another sequence: true
no seed: "abcdeabcde"
afterwards: "abcdeabcde"
timers keep their order: ["1 2 3"]
