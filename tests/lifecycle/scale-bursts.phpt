--TEST--
A burst gives its stacks back, and bursts that repeat keep a bounded number
--INI--
memory_limit=-1
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind('it cannot track this many stacks');
?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$stacksAfter = function (int $tasks) use ($scheduler): int {
    $scheduler->all(array_fill(0, $tasks, $scheduler->yield(...)));

    return $scheduler->stats()['stacks'];
};
show('one burst', $stacksAfter(1000) <= 256);
show('the same again', [$stacksAfter(1000), $stacksAfter(1000)][1]);
show('larger ones', max($stacksAfter(5000), $stacksAfter(5000), $stacksAfter(5000)) <= 2304);
?>
--EXPECT--
one burst: true
the same again: 1000
larger ones: true
