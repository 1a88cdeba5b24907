--TEST--
An explicit wait beneath a function that keeps its state in globals or sorts in place does no harm
--EXTENSIONS--
mbstring
--FILE--
<?php
// PHP 8.6 deprecates some of these calls.
error_reporting(PHP_VERSION_ID < 80_600 ? E_ALL : E_ALL & ~E_DEPRECATED);
require __DIR__ . '/../support/serial.php';

$labels = fn () => array_map(fn ($text) => new SlowLabel($text), ['c', 'a', 'd', 'b', 'e']);
$sort = fn (int $direction) => function () use ($labels, $direction) {
    [$keys, $ranks] = [$labels(), [3, 1, 4, 2, 5]];
    array_multisort($keys, $direction, SORT_STRING, $ranks);
    return $ranks;
};
compareWithSerial('array_multisort', fn () => [$sort(SORT_ASC), $sort(SORT_DESC), $sort(SORT_ASC)]);

$scheduler = new Scheduler();
$nested = new class {
    public function __toString() { return Scheduler::current()->all([$GLOBALS['sort'](SORT_ASC)])[0]; }
};
$outer = function () use ($nested) { $keys = [$nested, 'a']; array_multisort($keys, SORT_STRING); };
echo thrownBy(fn () => $scheduler->all([$outer]))->getMessage(), "\n";

$shared = $labels();
$scheduler->all([
    function () use (&$shared) { sort($shared, SORT_STRING); },
    function () use (&$shared) { $shared = range(1, 3); },
]);
show('replaced while it is sorted', $shared);

$replace = fn (string $options) => fn () => mb_ereg_replace_callback('a', fn () => pause() . '-', 'aAaA', $options);
compareWithSerial('mb_ereg_replace_callback', fn () => [$replace(''), $replace('i')]);

compareWithSerial('a pattern with many groups beside others', fn () => [
    fn () => preg_replace_callback('/' . str_repeat('(a?)', 40) . 'b/', fn () => pause() . '-', 'b'),
    fn () => preg_replace_callback('/b/', fn () => pause(4) . '-', 'abcb'),
    fn () => [pause(2), preg_match('/z/', str_repeat('a', 3) . 'z')],
]);
?>
--EXPECT--
array_multisort: as serial
Another task is waiting inside array_multisort(), which PHP cannot enter twice, and this one cannot wait for it to end. Do the waiting before that call
replaced while it is sorted: [1, 2, 3]
mb_ereg_replace_callback: as serial
a pattern with many groups beside others: as serial
