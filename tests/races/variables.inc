<?php

require __DIR__ . '/races.inc';

class Base
{
    public static $inherited;
    protected static $late;
    private $hidden;

    public function hide($me) { $this->hidden = $me; pause(); return $this->hidden; }
    public static function late($me) { static::$late = $me; pause(); return static::$late; }
    public static function method($me) { static $kept; $kept = $me; pause(); return $kept; }
}

final class Box extends Base
{
    public string $typed;
    public $early, $passed, $returned, $pushed = [], $element = ['k' => 0], $sum = 0, $byName, $inner, $sorted = [];
    private array $data = [];

    public function &returned() { return $this->returned; }
    public function __get($name) { return $this->data[$name]; }
    public function __set($name, $value) { $this->data[$name] = $value; }
}

function viaGlobal($me) { global $post; $post = $me; pause(); return "<$post>"; }
function viaStatic($me) { static $kept = ''; $kept = $me; pause(); return strlen($kept); }
function viaArgument(&$slot, $me) { $slot = $me; pause(); return $slot === $me; }
function viaForeach($me) { global $row; foreach ([$me] as $row) { pause(); $seen = $row; } }
function viaArithmetic() { global $number; $next = $number + 1; pause(); $number = $next; }

spl_autoload_register(fn ($class) => eval("class $class { public static \$first; }"));

// These references are older than any task.
$box = new Box();
$early = &$box->early;
$captured = null;
$capturing = function ($me) use (&$captured) { $captured = $me; pause(); return $captured; };
$number = 0;
$plain = new stdClass();
$box->inner = new Box();

check('typed', function ($me) use ($box) { $box->typed = $me; pause(); return $box->typed; });
check('private', $box->hide(...));
check('dynamic', function ($me) use ($plain) { $plain->extra = $me; pause(); return $plain->extra; });
check('by name', function ($me) use ($box) { $name = 'by' . ucfirst('name'); $box->$name = $me; pause(); return $box->$name; });
check('magic', function ($me) use ($box) { $box->magic = $me; pause(); return $box->magic; });
check('nested object', function ($me) use ($box) { $box->inner->inner = $me; pause(); return $box->inner->inner; });
check('inherited', function ($me) { Box::$inherited = $me; pause(); return Base::$inherited; });
check('late binding', Box::late(...));
check('autoloaded', function ($me) { Loaded::$first = $me; pause(); return Loaded::$first; });
check('compound', function () use ($box) { $box->sum += 2; pause(); return $box->sum; });
check('array_push', function ($me) use ($box) { array_push($box->pushed, $me); pause(); return array_pop($box->pushed); });
check('sort', function () use ($box) { $box->sorted = [2, 1]; pause(); return $box->sorted[0]; }, fn () => sort($box->sorted));
check('global', viaGlobal(...));
check('global in foreach', viaForeach(...));
check('global in arithmetic', viaArithmetic(...));
check('$GLOBALS', function ($me) { $GLOBALS['page'] = $me; pause(); return $GLOBALS['page']; });
check('both ways', function () { global $both; $both = 1; pause(); return $both; }, fn () => $GLOBALS['both'] = 2);
check('captured global', $capturing);
check('function\'s static', viaStatic(...));
check('method\'s static', Box::method(...));
check('closure\'s static', function ($me) { static $own; $own = $me; pause(); return $own; });
check('earlier reference', function ($me) use (&$early) { $early = $me; pause(); return $early; }, fn () => $box->early = 'b');
check('argument', fn ($me) => viaArgument($box->passed, $me));
check('returned reference', function ($me) use ($box) { $slot = &$box->returned(); $slot = $me; pause(); return $slot; });
check('reference to an element', function ($me) use ($box) { $slot = &$box->element['k']; $slot = $me; pause(); return $slot; });

$scheduler = new Scheduler();
$task = $scheduler->spawn(function () { global $top; $top = 1; pause(); return $top; });
pause();
$top = 2;
$task->await();
$races = Scheduler\Isolation::races();
echo 'top level: ', end($races)['name'], ' by ', end($races)['tasks'][1], "\n";
$fixes = array_column($races, 'fix', 'name');
echo $fixes['Box::$typed'], "\n", $fixes['$post'], "\n", $fixes['Base::method()::$kept'], "\n";
