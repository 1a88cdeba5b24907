--TEST--
A million quick operations under one-hour timeouts take flat memory and do not hold run()
--SKIPIF--
<?php if (getenv('USE_ZEND_ALLOC') === '0') die('skip a memory checker keeps freed memory'); ?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$yield = $scheduler->yield(...);
$scheduler->spawn(fn () => show('flat', staysFlat(function (int $times) use ($scheduler, $yield) {
    while ($times-- > 0) {
        $scheduler->timeout(3600, $yield);
    }
})));
$scheduler->run();
show('timers', $scheduler->stats()['timers']);
?>
--EXPECT--
flat: true
timers: 0
