--TEST--
A TaskLocal value is freed with its task, and never shows in a later task or TaskLocal
--FILE--
<?php
use Scheduler\TaskLocal;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$local = new TaskLocal('default');
$task = $scheduler->spawn(function () use ($scheduler, $local) {
    $local->set(new OnDestruct(fn () => print "freed\n"));
    $scheduler->spawn(fn () => [$scheduler->sleep(0.001), show('child outlives its spawner', $local->get())]);
});
$scheduler->run();
show('next task', $scheduler->spawn($local->get(...))->await());

$local->set('stale');
$local = null;
show('next TaskLocals', array_unique(array_map(fn ($fresh) => $fresh->get(), array_map(fn () => new TaskLocal('default'), range(1, 20)))));
?>
--EXPECT--
child outlives its spawner: OnDestruct
freed
next task: "default"
next TaskLocals: ["default"]
