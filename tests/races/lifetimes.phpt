--TEST--
The finder keeps nothing alive, and survives variables that go while references to them remain
--INI--
fiber_scheduler.races=1
--FILE--
<?php
require __DIR__ . '/races.inc';

#[AllowDynamicProperties]
final class Noisy
{
    public $value;
    public function __construct(private string $name, private ?Closure $atEnd = null) {}
    public function __destruct() { $this->value = 1; $this->atEnd?->__invoke(); echo "$this->name freed\n"; }
}
final class Holder { public static $held; }

function run(callable $job): void
{
    (new Scheduler())->all([$job, fn () => pause()]);
}

run(function () {
    $owner = new Noisy('owner');
    $owner->value = new Noisy('value');
    Holder::$held = new Noisy('static');
    $weak = WeakReference::create($owner);
    $map = new WeakMap();
    $map[$owner] = new Noisy('mapped');
    pause();
    Holder::$held = $owner->value = null;
    $owner = null;
    var_dump($weak->get(), count($map));

    $cycle = new Noisy('cycle');
    $cycle->value = $cycle;
    $cycle = null;
    gc_collect_cycles();
    echo "collected\n";
});

// The reference is used while its object is half freed, and afterwards, when another has the object's handle.
run(function () {
    $outer = new stdClass();
    $outer->first = [];
    $element = &$outer->first['key'];
    $outer->second = new Noisy('inner', function () use (&$element) { $element .= '!'; });
    $element = 'a';
    $outer = null;
    $successor = new stdClass();
    $element .= '?';
    echo $element, "\n";
});

run(function () {
    $closure = function &() { static $kept = 'kept'; return $kept; };
    $kept = &$closure();
    $closure->call(new Noisy('bound'));
    $closure = null;
    $others = [strlen(...), fn () => 1, function () { static $a; }];
    echo $kept .= '!', "\n";
    $generator = (function &() { static $count = 0; while (true) yield $count; })();
    foreach ($generator as &$count) { if (++$count > 2) break; pause(); }
    $generator = null;
    echo $count, "\n";
    $fiber = new Fiber(function () { Holder::$held = 1; Fiber::suspend(); Holder::$held = 2; });
    $fiber->start();
    Holder::$held = 3;
    pause();
    $fiber->resume();
    eval('static $top = 1; $top++; $GLOBALS["gone"] = 1; $gone = &$GLOBALS["gone"]; unset($GLOBALS["gone"]);');
    echo $top + $gone, "\n";
});

// Errors are PHP's own.
run(function () {
    foreach ([fn () => Missing::$a, fn () => Holder::$missing = 1, fn () => (new Noisy('private'))->name, function () { $text = 'a'; $alias = &$text; $alias[] = 1; }] as $fault) {
        try {
            $fault();
        } catch (Error $error) {
            echo $error->getMessage(), "\n";
        }
    }
});
var_dump(Scheduler\Isolation::races());
?>
--EXPECT--
value freed
static freed
owner freed
mapped freed
NULL
int(0)
cycle freed
collected
inner freed
a!?
bound freed
kept!
3
3
Class "Missing" not found
Access to undeclared static property Holder::$missing
private freed
Cannot access private property Noisy::$name
[] operator not supported for strings
array(0) {
}
