--TEST--
Each order of accesses that serial code could not have is a race
--INI--
fiber_scheduler.races=1
--FILE--
<?php
require __DIR__ . '/races.inc';

final class S
{
    public static $swapped, $balance = 10, $limit = 1, $guarded = true, $owner, $counts = [], $list = [], $seats = [];
    public static $stack = [], $depth = 0, $user, $context = [], $fields = [], $options = [], $unguarded = false, $busy = [];
    public static $thrown, $text = '';
}

final class Access
{
    public static function login($user) { S::$user = $user; }
    public static function user() { return S::$user; }
    public static function merge($context) { S::$context = array_merge(S::$context, $context); }
    public static function context() { return S::$context; }
    public static function field($key, $value) { S::$fields[$key] = $value; }
    public static function fields() { return S::$fields; }
    public static function push($value) { S::$stack[] = $value; }
    public static function pop() { return S::$stack ? array_pop(S::$stack) : null; }
    public static function unguard($state) { S::$unguarded = $state; }
}

check('set and use', function ($me) { S::$swapped = $me; pause(); return S::$swapped; });
check('lost update', function () { $balance = S::$balance; pause(); S::$balance = $balance - 1; });
check('read twice', function () { $limit = S::$limit; pause(); return S::$limit === $limit; }, fn () => S::$limit = 2);
check('set and restore', function () { S::$guarded = false; pause(); S::$guarded = true; }, fn () => S::$guarded);
check('check and claim', function ($me) { if (S::$owner === null) { pause(); S::$owner = $me; } });
check('count from nothing', function () { $count = S::$counts['hits'] ?? 0; pause(); S::$counts['hits'] = $count + 1; });
check('copy and put back', function ($me) { $list = S::$list; pause(); S::$list = [...$list, $me]; });
check('count and append', function ($me) { if (count(S::$seats) < 1) { pause(); S::$seats[] = $me; } });
check('nesting depth', function () { S::$depth++; pause(); S::$depth--; });
check('buffer', function ($me) { S::$text .= $me; pause(); return S::$text; });
check('recursion guard', function () { S::$busy['x'] = true; pause(); unset(S::$busy['x']); }, fn () => isset(S::$busy['x']));
check('whole and element', function ($me) { S::$options = ['to' => $me]; pause(); return S::$options['to']; });
check('restore in finally', function ($me) {
    try {
        S::$thrown = $me;
        (function () { pause(); throw new Exception(); })();
    } catch (Exception) {
    } finally {
        S::$thrown = null;
    }
});

echo "Through accessors, with none of them under way during the wait\n";
check('setter and getter', function ($me) { Access::login($me); pause(); Access::user(); });
check('merged context', function ($me) { Access::merge(['id' => $me]); pause(); Access::context(); });
check('keyed context', function ($me) { Access::field('id', $me); pause(); Access::fields(); });
check('stack', function ($me) { Access::push($me); pause(); Access::pop(); });
check('switch', function () { Access::unguard(true); pause(); Access::unguard(false); }, fn () => S::$unguarded);
?>
--EXPECT--
set and use: S::$swapped
lost update: S::$balance
read twice: S::$limit
set and restore: S::$guarded
check and claim: S::$owner
count from nothing: S::$counts
copy and put back: S::$list
count and append: S::$seats
nesting depth: S::$depth
buffer: S::$text
recursion guard: S::$busy
whole and element: S::$options
restore in finally: S::$thrown
Through accessors, with none of them under way during the wait
setter and getter: S::$user
merged context: S::$context
keyed context: S::$fields
stack: S::$stack
switch: S::$unguarded
