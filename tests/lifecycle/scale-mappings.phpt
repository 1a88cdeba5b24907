--TEST--
More tasks park than the default vm.max_map_count has room for with two mappings each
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

$refusals = [];
$scheduler = new Scheduler(function (Throwable $error) use (&$refusals) {
    $refusals[] = $error->getMessage();
});
$start = new Scheduler\Deferred();
$finished = 0;
for ($count = 0; $count < 40_000; $count++) {
    $scheduler->spawn(function () use ($start, &$finished) {
        $start->await();
        $finished++;
    });
}
$scheduler->yield();
$start->resolve();
$scheduler->run();

show('finished or refused', $finished + count($refusals));
show('refused on Linux 6.13 or later', version_compare(php_uname('r'), '6.13', '>=') ? count($refusals) : 0);
show('refusals that do not name the limit', array_unique(preg_grep('/vm\.max_map_count/', $refusals, PREG_GREP_INVERT)));
?>
--EXPECT--
finished or refused: 40000
refused on Linux 6.13 or later: 0
refusals that do not name the limit: []
