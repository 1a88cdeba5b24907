--TEST--
map() over a million items takes flat memory
--SKIPIF--
<?php if (getenv('USE_ZEND_ALLOC') === '0') die('skip a memory checker keeps freed memory'); ?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
show('flat', staysFlat(function (int $count) use ($scheduler, &$sum) {
    $sum = 0;
    $items = (function () use ($count) { while ($count-- > 0) { yield "key $count" => 1; } })();
    foreach ($scheduler->map($items, fn ($number) => [$number, $scheduler->yield()], 100) as [$number]) {
        $sum += $number;
    }
}));
show('results', $sum);
?>
--EXPECT--
flat: true
results: 1000000
