--TEST--
A rule that does not fit is logged once, and calls beneath its framework block
--SKIPIF--
<?php require __DIR__ . '/rules.inc'; skipWithoutDevBuild(); ?>
--FILE--
<?php
require __DIR__ . '/rules.inc';

$library = temporaryFile(<<<'PHP'
    <?php
    namespace Shop;
    class Base { function inherited() {} }
    class Till extends Base {
        public readonly int $fixed;
        function wait($name) { echo "<$name "; usleep(1000); echo "$name> "; }
        function call($fn) { return $fn(); }
        function items() { yield 1; }
    }
    PHP);
$cases = [
    "->statics('?gone')->around('?gone', fn () => 0)->uses('fixed', 'inherited()')->needs('Shop\Base')",
    "->statics('gone', 'lost')",
    "->instances('old|new')",
    "->instances('fixed')",
    "->lock('gone')",
    "->lock('inherited')",
    "->lock('items')",
    "->atomic('gone')",
    "->uses('gone()')",
    "->needs('Shop\Gone')",
    "->loaded(fn () => throw new Mismatch('version 3'))",
    "->before('wait', fn (Call \$call) => \$call->get('gone'))",
];
foreach ($cases as $case) {
    useRules("\$rules->class('Shop\Till')$case;");
    runWith($library, 'require LIBRARY; $till = new Shop\Till(); $till->call(fn () => $s->all([fn () => $till->wait("a"), fn () => $till->wait("b")]));');
    echo "\n";
}
?>
--EXPECTF--
<a <b a> b> 
fiber_scheduler: the rules for Shop 1 and 2 do not fit this version, so calls beneath Shop block: Shop\Till::$gone is missing
<a a> <b b> 
fiber_scheduler: %s block: Shop\Till::$old|new is missing
<a a> <b b> 
fiber_scheduler: %s block: %sfixed%S
<a a> <b b> 
fiber_scheduler: %s block: the body of Shop\Till::gone is missing
<a a> <b b> 
fiber_scheduler: %s block: the body of Shop\Till::inherited is missing
<a a> <b b> 
fiber_scheduler: %s block: the body of Shop\Till::items is missing
<a a> <b b> 
fiber_scheduler: %s block: Shop\Till::gone is missing
<a a> <b b> 
fiber_scheduler: %s block: Shop\Till::gone() is missing
<a a> <b b> 
fiber_scheduler: %s block: Shop\Gone is missing
<a a> <b b> 
fiber_scheduler: %s block: version 3
<a a> <b b> 
fiber_scheduler: %s block: Shop\Till::$gone is missing
<a a> <b b>
