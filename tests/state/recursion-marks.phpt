--TEST--
A parked task's marks against recursion are not seen by others, and still stop its own recursion
--FILE--
<?php
// PHP 8.6 deprecates some of these calls.
error_reporting(PHP_VERSION_ID < 80_600 ? E_ALL : E_ALL & ~E_DEPRECATED);
require __DIR__ . '/../support/serial.php';

#[AllowDynamicProperties]
class Node implements JsonSerializable
{
    public function __construct(private mixed $value) {}
    public function jsonSerialize(): mixed { pause(); return ['value' => $this->value]; }
    public function __debugInfo() { pause(); return ['value' => $this->value]; }
    public function __serialize() { pause(); return ['value' => $this->value]; }
    public function set(mixed $value) { $this->value = $value; }
}
class Holder { public function __construct(public mixed $held) {} }

function dumped(mixed $value): string
{
    ob_start();
    var_dump($value);
    return preg_replace('/#\d+/', '', ob_get_clean());
}

$shapes = [
    'one object' => fn () => new Node(1),
    'in arrays' => fn () => [[new Node(1), [new Node(2)]]],
    'in plain objects' => fn () => new Holder([(object) ['a' => new Node(1)]]),
    'in what another returned' => fn () => new Node([new Holder([new Node([new Node(1)])])]),
    'real recursion' => function () { $node = new Node(null); $node->set([$node]); return $node; },
];
$functions = [
    'json_encode' => fn ($value) => json_encode($value, JSON_THROW_ON_ERROR),
    'var_dump' => dumped(...),
    'print_r' => fn ($value) => print_r($value, true),
    'serialize' => serialize(...),
];
foreach ($shapes as $shape => $make) {
    compareWithSerial($shape, function () use ($make, $functions) {
        $value = $make();
        $jobs = array_map(fn ($function) => fn () => $function($value), array_values($functions));
        return [...$jobs, ...$jobs];
    });
}

compareWithSerial('var_export and count beside json_encode', function () {
    $value = [[new Holder(1), new Node(1)]];
    return [fn () => json_encode($value), fn () => var_export($value, true), fn () => count($value, COUNT_RECURSIVE)];
});
compareWithSerial('comparison', function () {
    [$left, $right] = [[new Holder([new SlowLabel('a')])], [new Holder(['a'])]];
    return [fn () => $left == $right, fn () => $right == $left, fn () => $left <=> $right, fn () => in_array($left, [$right])];
});
compareWithSerial('array_walk_recursive', function () {
    $inner = range(1, 2);
    $outer = [&$inner];
    $walk = function () use (&$outer) { return array_walk_recursive($outer, fn () => pause()); };
    return [$walk, $walk, fn () => json_encode($outer)];
});
compareWithSerial('array_walk_recursive of an object', function () {
    $holder = new Holder(range(1, 2));
    return array_fill(0, 2, fn () => array_walk_recursive($holder, fn () => pause()));
});
compareWithSerial('replaced while it is encoded', function () {
    $holder = new Holder(new Node([1]));
    return [fn () => json_encode($holder), function () use ($holder) { $holder->held = null; }];
});
?>
--EXPECT--
one object: as serial
in arrays: as serial
in plain objects: as serial
in what another returned: as serial
real recursion: as serial
var_export and count beside json_encode: as serial
comparison: as serial
array_walk_recursive: as serial
array_walk_recursive of an object: as serial
replaced while it is encoded: as serial
