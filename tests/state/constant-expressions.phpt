--TEST--
Tasks can wait in the middle of a constant expression
--FILE--
<?php
require __DIR__ . '/../support/serial.php';

class Settings
{
    const OUTER = [self::INNER];
    const INNER = Late::VALUE + 1;
    const LOOP = Later::VALUE + self::LOOP;
}
spl_autoload_register(function (string $class) {
    pause(3);
    eval("class {$class} { const VALUE = 6; }");
});
$scheduler = new Scheduler();
show('constant', $scheduler->all([fn () => Settings::OUTER, fn () => Settings::OUTER, fn () => constant('Settings::INNER')]));
$loop = fn () => thrownBy(fn () => constant('Settings::LOOP'))->getMessage();
show('self-reference', array_unique($scheduler->all([$loop, $loop])));

class Slow { public function __construct() { pause(3); } }
class Service { public static function run($slow = new Slow()) {} }
show('line of another error', $scheduler->all([fn () => Service::run(), fn () => (new Exception())->getLine() === __LINE__]));
?>
--EXPECT--
constant: [[7], [7], 7]
self-reference: ["Cannot declare self-referencing constant self::LOOP"]
line of another error: [null, true]
