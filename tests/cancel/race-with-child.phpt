--TEST--
A parent cancelled in the tick in which its child ends sees one CancelledError and loses no failure
--FILE--
<?php
use Scheduler\{Deferred, Scope};

require __DIR__ . '/../support/core.php';

$failuresSeen = 0;
$scheduler = new Scheduler(function (Failure $error) use (&$failuresSeen) { $failuresSeen++; });
$waits = [
    'await' => fn ($child) => $scheduler->spawn($child)->await(),
    'all' => fn ($child) => $scheduler->all([$child]),
    'settle' => fn ($child) => $scheduler->settle([$child])[0]->await(),
    'any' => fn ($child) => $scheduler->any([$child]),
    'map' => fn ($child) => iterator_to_array($scheduler->map([1], $child, 1)),
    'scope' => fn ($child) => $scheduler->scope(fn (Scope $scope) => $scope->spawn($child)),
    'run' => function ($child) use (&$failuresSeen) {
        $inner = new Scheduler(function () use (&$failuresSeen) { $failuresSeen++; });
        $inner->spawn($child);
        $inner->run();
    },
];
foreach ($waits as $name => $wait) {
    $counts = [];
    foreach ([false, true] as $fails) {
        foreach (['before', 'during', 'after'] as $when) {
            $failuresSeen = 0;
            $gate = new Deferred();
            $cancelIf = function (string $now) use ($when, &$parent) { $now === $when && $parent->cancel(); };
            $child = function () use ($gate, $cancelIf, $fails) {
                $gate->await();
                $cancelIf('during');
                return $fails ? throw new Failure('child') : 'result';
            };
            $parent = $scheduler->spawn(fn () => outcome(fn () => $wait($child)) . outcome($scheduler->yield(...)) . outcome($scheduler->yield(...)));
            letTasksPark($scheduler);
            $gate->resolve();
            $cancelIf('before');
            $scheduler->spawn(fn () => $cancelIf('after'));
            $seen = $parent->await();
            $scheduler->run();
            $counts['cancellations'][] = substr_count($seen, 'CancelledError');
            $counts['failures'][] = $failuresSeen + preg_match_all('/Failure|AggregateException/', $seen);
        }
    }
    show($name, $counts);
}
?>
--EXPECT--
await: {cancellations: [1, 1, 1, 1, 1, 1], failures: [0, 0, 0, 1, 1, 1]}
all: {cancellations: [1, 1, 1, 1, 1, 1], failures: [0, 0, 0, 1, 1, 1]}
settle: {cancellations: [1, 1, 1, 1, 1, 1], failures: [0, 0, 0, 1, 1, 1]}
any: {cancellations: [1, 1, 1, 1, 1, 1], failures: [0, 0, 0, 1, 1, 1]}
map: {cancellations: [1, 1, 1, 1, 1, 1], failures: [0, 0, 0, 1, 1, 1]}
scope: {cancellations: [1, 1, 1, 1, 1, 1], failures: [0, 0, 0, 1, 1, 1]}
run: {cancellations: [1, 1, 1, 1, 1, 1], failures: [0, 0, 0, 1, 1, 1]}
