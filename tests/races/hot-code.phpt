--TEST--
Code that has run for long computes the same, and its references are still watched
--INI--
fiber_scheduler.races=1
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php
require __DIR__ . '/races.inc';

final class S { public static $parameter, $bound, $stored, $captured, $walked = [0]; }

// Each spins in its own body, and then has a race through a local.
function viaParameter($me, &$slot) { for ($i = 0; $i < 9999; $i++); $slot = $me; pause(); return "$slot."; }
function viaGlobal($me) { global $slot; for ($i = 0; $i < 9999; $i++); $slot = $me; pause(); return "$slot."; }
function viaStatic($me) { static $slot; for ($i = 0; $i < 9999; $i++); $slot = $me; pause(); return "$slot."; }
function viaBinding($me) { $slot = &S::$bound; for ($i = 0; $i < 9999; $i++); $slot = $me; pause(); return "$slot."; }
function viaForeach($me) { for ($i = 0; $i < 9999; $i++); foreach (S::$walked as &$slot) { $slot = $me; pause(); return "$slot."; } }
function viaProperty() { for ($i = 0; $i < 9999; $i++); S::$stored = &$slot; $slot = 1; pause(); return "$slot."; }

check('parameter', fn ($me) => viaParameter($me, S::$parameter));
check('global', viaGlobal(...));
check('static', viaStatic(...));
check('binding', viaBinding(...));
check('property', viaProperty(...), fn () => S::$stored = 2);
check('foreach', viaForeach(...));
$captured = &S::$captured;
check('captured', function ($me) use (&$captured) { for ($i = 0; $i < 9999; $i++); $captured = $me; pause(); return "$captured."; });

function compute(): string
{
    for ([$i, $sum, $text, $list] = [0, 0, '', []]; $i < 5000; $i++) {
        $sum = (3 * $sum + $i ^ 5) % 65521;
        $list[$i % 7] = 1 == $i % 2 ? $sum : -$sum;
        $text = substr("$text$sum", -8) . (isset($list[3]) && !empty($text) ? match (true) { $sum > 9 => 'a', default => 'b' } : '');
    }
    return md5($text . json_encode($list));
}
echo (new Scheduler())->spawn(compute(...))->await(), "\n";
?>
--EXPECT--
parameter: S::$parameter
global: $slot
static: viaStatic()::$slot
binding: S::$bound
property: S::$stored
foreach: S::$walked
captured: S::$captured
b1d236298d550790d2902f3fe0cb309e
