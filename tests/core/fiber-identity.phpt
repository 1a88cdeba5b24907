--TEST--
Each task has its own Fiber, also when stacks are reused
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$entries = new WeakMap();
$kept = [];
$counts = ['fibers' => 0, 'inherited' => 0, 'own' => 0];
foreach ([0, 1, 2, 3] as $wave) {
    foreach (range(1, 25) as $number) {
        $scheduler->spawn(function () use ($scheduler, $entries, $wave, $number, &$kept, &$counts) {
            $counts['fibers'] += Fiber::getCurrent() instanceof Fiber && Fiber::getCurrent()->isRunning();
            $counts['inherited'] += isset($entries[Fiber::getCurrent()]);
            $entries[Fiber::getCurrent()] = "$wave.$number";
            if ($number % 2) {
                $scheduler->yield();
            }
            $counts['own'] += $entries[Fiber::getCurrent()] === "$wave.$number";
            if ($number % 5 === 0) {
                $kept[] = Fiber::getCurrent();
            }
        });
    }
    $scheduler->run();
}
show('counts', $counts);
show('kept and terminated', count(array_filter($kept, fn ($fiber) => $fiber->isTerminated())));
show('entries', count($entries));
$kept = [];
show('entries once the Fibers are dropped', count($entries));
show('outside', Fiber::getCurrent());
?>
--EXPECT--
counts: {fibers: 100, inherited: 0, own: 100}
kept and terminated: 20
entries: 20
entries once the Fibers are dropped: 0
outside: null
