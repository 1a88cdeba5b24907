--TEST--
Unsetting, leaving uninitialised and binding by reference are the task's own too
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

final class Box
{
    public static int $never;
    public static $bound = 'start';
    public int $number;
    public $plain = 'start';
    public $list = [];

    public function __get(string $name): int
    {
        return -1;
    }
}
function counter(): int
{
    static $state = [PHP_INT_SIZE - PHP_INT_SIZE];
    return ++$state[0];
}
$scheduler = new Scheduler();
$box = new Box();
Isolation::properties($box, 'number', 'plain', 'list');
Isolation::properties(Box::class, 'never', 'bound');
Isolation::globals('post', 'absent');
Isolation::statics('counter', 'state');

show('typed', $scheduler->all([
    function () use ($box) { $box->number = Box::$never = 1; pause(2); return [$box->number, Box::$never, outcome(fn () => $box->number = 'x')]; },
    function () use ($box) { unset($box->number); pause(2); return $box->number; },
    function () use ($box) { pause(); return [outcome(fn () => $box->number), outcome(fn () => Box::$never), array_keys(get_object_vars($box))]; },
]));

$post = 'start';
show('global', $scheduler->all([
    function () { global $post; $post = 'a'; pause(3); $post .= '!'; return $GLOBALS['post']; },
    function () { unset($GLOBALS['post']); pause(2); return array_key_exists('post', $GLOBALS); },
    function () { global $post; unset($GLOBALS['post']); $GLOBALS['post'] = 'new'; pause(2); return [$post, $GLOBALS['post']]; },
]));
show('outside', $post);

show('undefined global', $scheduler->all([
    function () { global $absent; $absent = 'a'; pause(2); return [$absent, $GLOBALS['absent']]; },
    function () { pause(); return array_key_exists('absent', $GLOBALS); },
    function () { global $absent; $absent .= 'c'; pause(2); return $absent; },
]));
show('outside', array_key_exists('absent', $GLOBALS));

$registry = ['a' => 'first', 'b' => 'second'];
$bind = function (string $key) use (&$registry, $scheduler) {
    Box::$bound = &$registry[$key];
    pause();
    $scheduler->all([fn () => Box::$bound = 'child']);
    Box::$bound .= '!';
    return Box::$bound;
};
show('bound to shared variables', [...$scheduler->all([fn () => $bind('a'), fn () => $bind('b')]), Box::$bound, $registry]);

$typed = new class { public int $int = 0; };
show('bound to a typed property', $scheduler->all([
    function () use ($box, $typed) { $box->plain = 5; $typed->int = &$box->plain; pause(2); return [$box->plain, $typed->int]; },
    function () use ($box, $typed) { pause(); return [$box->plain, $typed->int]; },
]));

show('static variable', [...$scheduler->all([function () { counter(); pause(); return counter(); }, counter(...)]), counter()]);

section('registering does not show');
$scheduler->all([function () use ($box) { array_push($box->list, 1); pause(); }]);
$copy = clone $box;
$copy->plain = $copy->list = 'copy';
$vars = get_object_vars($box);
$vars['plain'] = 'vars';
echo serialize($box), "\n";
?>
--EXPECT--
typed: [[1, 1, "throws TypeError"], -1, ["throws Error", "throws Error", ["plain", "list"]]]
global: ["a!", false, ["start", "new"]]
outside: "start"
undefined global: [["a", "a"], false, "c"]
outside: false
bound to shared variables: ["first!", "second!", "start", {a: "first!", b: "second!"}]
bound to a typed property: [[5, 5], ["start", 5]]
static variable: [2, 1, 1]
-- registering does not show
O:3:"Box":2:{s:5:"plain";s:5:"start";s:4:"list";a:0:{}}
