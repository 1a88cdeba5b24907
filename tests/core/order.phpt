--TEST--
spawn only queues, and ready tasks run first in, first out
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
foreach (['a', 'b', 'c'] as $name) {
    $scheduler->spawn(function () use ($scheduler, $name) {
        echo "{$name}1 ";
        if ($name === 'a') {
            $scheduler->spawn(fn () => print 'child ');
        }
        $scheduler->yield();
        echo "{$name}2 ";
        $scheduler->sleep(0);
        echo "{$name}3 ";
    });
}
echo "queued\n";
$scheduler->run();
echo "done\n";
?>
--EXPECT--
queued
a1 b1 c1 child a2 b2 c2 a3 b3 c3 done
