--TEST--
all() keeps keys and input order, and takes as long as its slowest task
--FILE--
<?php
require __DIR__ . '/../support/core.php';

Scheduler::simulate(function () {
    $scheduler = reportingScheduler();
    $start = $scheduler->now();
    show('array', $scheduler->all(['slow' => after(3, 'a'), 7 => after(1, 'b'), 'quick' => fn () => null]));
    show('at', since($start));
    show('generator', $scheduler->all((function () { yield 'x' => after(2, 1); yield 'y' => after(1, 2); })()));
    show('aggregate', $scheduler->all(new ArrayObject([after(2, 1), after(1, 2)])));
    show('empty', $scheduler->all([]));
    show('nested', $scheduler->all([fn () => $scheduler->all([after(1, 'a'), after(1, 'b')]), after(1, 'c')]));
    show('in time', $scheduler->all([after(1, 'a')], timeout: 2));
    show('children belong to the scheduler', $scheduler->all([Scheduler::current(...)]) === [$scheduler]);

    $body = fn () => 'by reference';
    show('references', $scheduler->all([&$body]));

    $unrelated = $scheduler->spawn(after(100, null));
    $scheduler->all([after(1, null)]);
    show('waits for no other task', $unrelated->state());
    $scheduler->run();
});
?>
--EXPECT--
array: {slow: "a", 7: "b", quick: null}
at: 3
generator: {x: 1, y: 2}
aggregate: [1, 2]
empty: []
nested: [["a", "b"], "c"]
in time: ["a"]
children belong to the scheduler: true
references: ["by reference"]
waits for no other task: Waiting
