--TEST--
Every kind of isolated variable has one value for each task, also through a reference
--FILE--
<?php
require __DIR__ . '/kinds.inc';

$scheduler = new Scheduler();
foreach (isolatedVariables() as $kind => $variable) {
    $job = static fn (string $name) => static function () use ($variable, $name, $scheduler) {
        $seen = [$variable()];
        assign($variable, $name);
        pause();
        $seen[] = $variable();
        $held = &$variable();
        $held .= '+';
        pause();
        $seen[] = $variable();
        $seen[] = $scheduler->all([static function () use (&$held, $variable) {
            $held .= 'child';
            pause();
            return $variable();
        }])[0];
        $seen[] = $held;
        return implode(' ', $seen);
    };
    show($kind, [...$scheduler->all([$job('a'), $job('b')]), $variable()]);
}
?>
--EXPECT--
static: ["start a a+ a+child a+", "start b b+ b+child b+", "start"]
private typed static: ["start a a+ a+child a+", "start b b+ b+child b+", "start"]
inherited static: ["start a a+ a+child a+", "start b b+ b+child b+", "start"]
property: ["start a a+ a+child a+", "start b b+ b+child b+", "start"]
typed property: ["start a a+ a+child a+", "start b b+ b+child b+", "start"]
private property of the parent: ["start a a+ a+child a+", "start b b+ b+child b+", "start"]
dynamic property: ["start a a+ a+child a+", "start b b+ b+child b+", "start"]
global: ["start a a+ a+child a+", "start b b+ b+child b+", "start"]
static variable: ["start a a+ a+child a+", "start b b+ b+child b+", "start"]
