--TEST--
A task that sets one TaskLocal does not copy all the others
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind('it measures resident memory');
?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$peakMegabytes = fn() => (int) explode('VmHWM:', file_get_contents('/proc/self/status'))[1] / 1024;
$locals = array_map(fn() => new Scheduler\TaskLocal(), range(0, 1999));
array_walk($locals, fn($local, $index) => $local->set($index));

$scheduler = new Scheduler();
$before = $peakMegabytes();
$seen = $scheduler->all(array_map(fn($index) => function () use ($scheduler, $locals, $index) {
    $locals[$index]->set('own');
    $scheduler->yield();
    return $locals[$index]->get() === 'own' && $locals[1999 - $index]->get() === (1999 - $index);
}, range(0, 1999)));

show('each sees its own and the inherited', array_unique($seen));
show('the spawner keeps its own', array_map(fn($local) => $local->get(), $locals) === range(0, 1999));
// Copies would take 200 MB, and the stacks take about 20.
show('under 60 MB', ($peakMegabytes() - $before) < 60);
?>
--EXPECT--
each sees its own and the inherited: [true]
the spawner keeps its own: true
under 60 MB: true
