--TEST--
A map() that is abandoned in a destructor, a generator or a cycle leaves no task running
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = reportingScheduler();
$map = fn () => $scheduler->map([parksUntilCancelled('sibling'), fn () => 1], fn ($job) => $job(), 2);
$started = function (Iterator $iterator) {
    $iterator->current();
    return $iterator;
};
$abandon = [
    'an iterator' => fn () => (bool) $started($map()->getIterator()),
    'a generator' => fn () => (bool) $started((fn () => yield from $map())()),
    'a destructor' => function () use ($map, $started) {
        $iterator = $started($map()->getIterator());
        new OnDestruct(function () use (&$iterator) { $iterator = null; });
    },
    'a cycle' => function () use ($map, $started) {
        $owner = (object) ['iterator' => $started($map()->getIterator())];
        $owner->self = $owner;
        unset($owner);
        gc_collect_cycles();
    },
];
foreach ($abandon as $name => $call) {
    $scheduler->spawn($call);
    attempt($name, $scheduler->run(...));
}
?>
--EXPECT--
sibling cleaned up
an iterator: null
sibling cleaned up
a generator: null
sibling cleaned up
a destructor: null
sibling cleaned up
a cycle: null
