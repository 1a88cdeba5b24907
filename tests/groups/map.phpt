--TEST--
map() yields key and result as each finishes, lazily and within its limit
--FILE--
<?php
require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = reportingScheduler();
    $start = $scheduler->now();
    $results = $scheduler->map(['a' => 5, 'b' => 1, 'c' => 2, 9 => 1], fn ($seconds, $key) => after($seconds, "$key slept $seconds")(), 2);
    show('tasks before the foreach', $scheduler->tasks());
    foreach ($results as $key => $result) {
        show("$key => $result at", since($start));
    }
    show('a second traversal', thrownBy(fn () => iterator_to_array($results)) instanceof Throwable);
    show('empty', iterator_to_array($scheduler->map([], fn () => 1, 1)));

    section('keys pass through as they are');
    $items = (function () { yield 'same' => 1; yield 'same' => 2; yield [1, 2] => 3; yield null => 4; })();
    foreach ($scheduler->map($items, fn ($value) => $value * 10, 2) as $key => $result) {
        show(describe($key), $result);
    }

    section('a slow consumer holds the work back');
    $started = $consumed = $ahead = 0;
    foreach ($scheduler->map(range(1, 20), function () use (&$started) { $started++; }, 3) as $result) {
        $scheduler->sleep(1);
        $ahead = max($ahead, $started - ++$consumed);
    }
    show('consumed', $consumed);
    show('within the limit', $ahead <= 3);

    section('chained');
    $doubled = $scheduler->map([3, 1, 2], fn ($number) => after($number, $number * 2)(), 3);
    show('results', iterator_to_array($scheduler->map($doubled, fn ($number) => $number + 1, 2)));
});

section('at top level, by hand');
$iterator = (new Scheduler())->map(['x' => 1, 'y' => 2], fn ($number) => -$number, 1)->getIterator();
for ($iterator->rewind(); $iterator->valid(); $iterator->next()) {
    show($iterator->key(), $iterator->current());
}
?>
--EXPECT--
tasks before the foreach: []
b => b slept 1 at: 1
c => c slept 2 at: 3
9 => 9 slept 1 at: 4
a => a slept 5 at: 5
a second traversal: true
empty: []
-- keys pass through as they are
"same": 10
"same": 20
[1, 2]: 30
null: 40
-- a slow consumer holds the work back
consumed: 20
within the limit: true
-- chained
results: {1: 3, 2: 5, 0: 7}
-- at top level, by hand
x: -1
y: -2
