--TEST--
Rules isolate statics and every instance, whenever the class is loaded and the object is made
--SKIPIF--
<?php require __DIR__ . '/rules.inc'; skipWithoutDevBuild(); ?>
--FILE--
<?php
require __DIR__ . '/rules.inc';

useRules(<<<'PHP'
    $rules->class('Shop\Tenant')->statics('current', '?absent', 'old|other');
    $rules->class('Shop\Service')->instances('value');
    $rules->class('Shop\Special')->instances('extra');
    $rules->class('Shop\Bare')->instances('value');
    $rules->class('Shop\Selects')->instances('value');
    $rules->class('Shop\Copied')->instances('value')->madeWithoutConstructor();
    $rules->function('Shop\select')->statics('value');
    PHP);
$library = temporaryFile(<<<'PHP'
    <?php
    namespace Shop {
        function swap(&$variable, $value) { $old = $variable; $variable = $value; pause(); return "$old>$variable"; }
        function select($new) { static $value = 'start'; return swap($value, $new); }
        class Tenant { private static $current = 'start', $other; static function select($new) { return swap(self::$current, $new); } }
        class Service {
            protected string $value;
            function __construct(public readonly int $id = 1) { $this->value = 'start'; return; }
            function select($new) { return swap($this->value, $new); }
        }
        class Heir extends Service {}
        class Special extends Service { private $extra; function __construct() { parent::__construct(); $this->value = 'special'; } }
        class Bare { private $value = 'start'; function select($new) { return swap($this->value, $new); } }
        trait Selects { private $value = 'start'; function select($new) { return swap($this->value, $new); } }
        class User { use Selects; }
        class Copied { private $value = 'start'; function __construct() {} function select($new) { return swap($this->value, $new); } }
    }
    PHP);
$make = 'fn () => [
    Shop\Tenant::select(...), Shop\select(...),
    ...array_map(fn ($it) => $it->select(...), [new Shop\Service(), new Shop\Heir(), new Shop\Special(), new Shop\Bare(), new Shop\User(), clone new Shop\Copied()]),
]';
$check = 'foreach ($all as $select) { $seen[] = implode(" ", [...$s->all([fn () => $select("a"), fn () => $select("b")]), $select("c")]); }
    echo json_encode(array_count_values($seen)), "\n";';
runWith($library, "require LIBRARY; \$all = ($make)(); $check");
runWith($library, "require LIBRARY; \$s->all([pause(...)]); \$all = ($make)(); $check");
runWith($library, "[\$all] = \$s->all([function () { require LIBRARY; return ($make)(); }]); $check");
runWith($library, "require LIBRARY; \$all = ($make)(); $check", 'fiber_scheduler.rules=0');
?>
--EXPECT--
{"start>a start>b start>c":7,"special>a special>b special>c":1}
{"start>a start>b start>c":7,"special>a special>b special>c":1}
{"start>a start>b start>c":7,"special>a special>b special>c":1}
{"start>b a>b b>c":7,"special>b a>b b>c":1}
