--TEST--
Tasks that wait inside callbacks of PHP's own functions keep their own state
--FILE--
<?php
require __DIR__ . '/../support/core.php';

class Dozing
{
    public function __construct(public array $items) {}
    public function __serialize() { Scheduler::current()->yield(); return $this->items; }
    public function __unserialize($items) { Scheduler::current()->yield(); $this->items = $items; }
}

$scheduler = new Scheduler();
$waiting = fn (callable $callback) => fn (...$arguments) => [$scheduler->yield(), $callback(...$arguments)][1];
$sort = fn (int $direction) => function () use ($waiting, $direction) {
    $numbers = [3, 1, 4, 2];
    usort($numbers, $waiting(fn ($a, $b) => $direction * ($a <=> $b)));
    return $numbers;
};
show('usort', $scheduler->all([$sort(1), $sort(-1)]));

$replace = fn (string $text) => fn () => preg_replace_callback('/\w/', $waiting(fn ($match) => strtoupper($match[0])), $text);
show('preg_replace_callback', $scheduler->all([$replace('a-b-c'), $replace('--xy')]));

$roundTrip = function () {
    $shared = new stdClass();
    [$first, $dozing] = unserialize(serialize([$shared, new Dozing([$shared])]));
    return $first === $dozing->items[0];
};
show('serialize', $scheduler->all([$roundTrip, $roundTrip]));
?>
--EXPECT--
usort: [[1, 2, 3, 4], [4, 3, 2, 1]]
preg_replace_callback: ["A-B-C", "--XY"]
serialize: [true, true]
