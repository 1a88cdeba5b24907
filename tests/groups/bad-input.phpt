--TEST--
Bad input to a group is a clear error, and tasks already started are cancelled and awaited
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$fine = fn () => print "ran\n";
foreach ([0, -1] as $limit) {
    show("limit $limit", array_map(thrownBy(...), [
        fn () => $scheduler->all([$fine], limit: $limit),
        fn () => $scheduler->settle([$fine], limit: $limit),
        fn () => $scheduler->map([1], $fine, $limit),
    ]));
}
echo thrownBy(fn () => $scheduler->map([], $fine, 0))->getMessage(), "\n";
show('not iterable', array_map(thrownBy(...), [
    fn () => $scheduler->all($fine), fn () => $scheduler->settle(null), fn () => $scheduler->any('a'), fn () => $scheduler->map(1, $fine, 1),
]));

$afterOneStarted = function (callable $rest) use ($scheduler) {
    yield 'first' => parksUntilCancelled('first task');
    letTasksPark($scheduler);
    yield from $rest();
};
$faults = [
    'not callable' => fn () => ['second' => 42],
    'repeated key' => fn () => ['first' => $fine],
    'not a key' => fn () => yield [] => $fine,
    'throws midway' => fn () => throw new Failure('iterable'),
];
foreach (['all', 'settle', 'any'] as $method) {
    section($method);
    foreach ($faults as $name => $fault) {
        attempt($name, fn () => $scheduler->$method($afterOneStarted($fault)));
    }
}
section('map');
attempt('throws midway', fn () => iterator_to_array($scheduler->map($afterOneStarted($faults['throws midway']), fn ($job) => $job(), 2)));

section('messages name the key');
showMentions('not callable', thrownBy(fn () => $scheduler->all(['fine' => $fine, 'bank' => 42]))->getMessage(), 'bank');
showMentions('repeated key', thrownBy(fn () => $scheduler->all((fn () => [yield 'bank' => $fine, yield 'bank' => $fine])()))->getMessage(), 'bank');

section('iterables that cannot start');
$used = (fn () => yield 1)();
iterator_to_array($used);
attempt('used generator', fn () => $scheduler->all($used));
attempt('getIterator', fn () => $scheduler->all(new class implements IteratorAggregate {
    public function getIterator(): Iterator { throw new Failure('getIterator'); }
}));
show('tasks', $scheduler->tasks());
?>
--EXPECTF--
limit 0: [ValueError, ValueError, ValueError]
limit -1: [ValueError, ValueError, ValueError]
Scheduler::map(): Argument #3 ($limit) must %s
not iterable: [TypeError, TypeError, TypeError, TypeError]
-- all
first task cleaned up
not callable: throws TypeError
first task cleaned up
repeated key: throws ValueError
first task cleaned up
not a key: throws TypeError
first task cleaned up
throws midway: throws Failure(iterable)
-- settle
first task cleaned up
not callable: throws TypeError
first task cleaned up
repeated key: throws ValueError
first task cleaned up
not a key: throws TypeError
first task cleaned up
throws midway: throws Failure(iterable)
-- any
first task cleaned up
not callable: throws TypeError
first task cleaned up
repeated key: throws ValueError
first task cleaned up
not a key: throws TypeError
first task cleaned up
throws midway: throws Failure(iterable)
-- map
first task cleaned up
throws midway: throws Failure(iterable)
-- messages name the key
not callable: complete
repeated key: complete
-- iterables that cannot start
used generator: throws Exception
getIterator: throws Failure(getIterator)
tasks: []
