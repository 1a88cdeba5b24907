--TEST--
Advice stands in for methods and functions of every shape, from the first spawn on
--SKIPIF--
<?php require __DIR__ . '/rules.inc'; skipWithoutDevBuild(); ?>
--FILE--
<?php
require __DIR__ . '/rules.inc';

useRules(<<<'PHP'
    $trace = static function (Call $call) {
        echo '[', $call->class, ' ', json_encode($call->arguments), '] ';
        return $call->proceed();
    };
    foreach (['plain', 'fill', 'rest', 'make', 'nothing', 'count', 'factorial', 'hidden', 'fails', '__get'] as $method) {
        $rules->class('Shop\Till')->around($method, $trace);
    }
    $rules->class('Shop\Greets')->around('greet', $trace);
    $rules->class('Shop\Till')
        ->before('order', function (Call $call) { echo 'before '; $call->arguments[0] .= '!'; })
        ->after('order', fn (Call $call, $result) => print("after($result) "))
        ->around('order', fn (Call $call) => strtoupper($call->proceed()))
        ->around('replaced', fn (Call $call) => $call->get('secret') . $call->invoke('hidden') . $call->argument(0, '?'));
    $rules->function('Shop\total')->around($trace);
    PHP);
$library = temporaryFile(<<<'PHP'
    <?php
    declare(strict_types=1);
    namespace Shop;
    trait Greets { function greet() { return 'trait'; } }
    class Till {
        use Greets { greet as traitGreet; }
        private $secret = 'secret';
        function plain(int $a, $b = 'b', $c = 'c') { return implode(',', func_get_args()) . ' ' . implode(',', array_keys(get_defined_vars())) . ' line ' . __LINE__; }
        function fill(array &$out, &...$more): void { $out[] = 1; $more[0] = 2; }
        function rest($first, ...$rest) { return $rest; }
        static function make(): static { return new static(); }
        function nothing(): void { echo 'body '; }
        function count() { static $n = 0; return ++$n; }
        function factorial($n) { return $n ? $n * $this->factorial($n - 1) : 1; }
        private function hidden() { return 'hidden'; }
        function reveal() { return $this->hidden(); }
        function fails() { throw new \Failure('inside'); }
        function __get($name) { return "magic $name"; }
        function greet() { return 'own and ' . $this->traitGreet(); }
        function order($text) { return $text; }
        function replaced() { return 'body'; }
    }
    class Kiosk extends Till { function plain(int $a, $b = 'b', $c = 'c') { return 'kiosk ' . parent::plain($a); } }
    if (!function_exists('Shop\total')) { function total(...$prices) { return array_sum($prices); } }
    PHP);
runWith($library, <<<'PHP'
    require LIBRARY;
    $till = new Shop\Till();
    echo $till->plain(1), "\n", $till->count(), "\n";
    $s->all([pause(...)]);
    echo $till->plain('1', c: 'named'), "\n", $till->plain(1, 2, 3, 4), "\n", (new Shop\Kiosk())->plain(5), "\n";
    $out = [];
    $till->fill($out, $more);
    echo json_encode([$out, $more]), "\n", json_encode($till->rest(1, 2, key: 3)), "\n", Shop\Kiosk::make()::class, "\n";
    var_dump($till->nothing());
    echo $till->count(), "\n", $till->count(...)(), "\n", $till->factorial(2), "\n", $till->reveal(), "\n";
    echo outcome($till->fails(...)), "\n", $till->missing, "\n", $till->greet(), "\n", $till->order('tea'), "\n";
    echo $till->replaced(), "\n", Shop\total(1, 2), "\n";
    ob_start();
    for ($sum = $i = 0; $i < 1000; $i++) {
        $sum += $till->factorial(3) + Shop\total($i, 0.5);
    }
    ob_end_clean();
    echo $sum, "\n";
    PHP);
?>
--EXPECT--
1 a,b,c line 8
1
[Shop\Till [1,"b","named"]] 1,b,named a,b,c line 8
[Shop\Till [1,2,3,4]] 1,2,3,4 a,b,c line 8
[Shop\Kiosk [5]] kiosk 5 a,b,c line 8
[Shop\Till [[],null]] [[1],2]
[Shop\Till {"0":1,"1":2,"key":3}] {"0":2,"key":3}
[Shop\Kiosk []] Shop\Kiosk
[Shop\Till []] body NULL
[Shop\Till []] 2
[Shop\Till []] 3
[Shop\Till [2]] [Shop\Till [1]] [Shop\Till [0]] 2
[Shop\Till []] hidden
[Shop\Till []] throws Failure(inside)
[Shop\Till ["missing"]] magic missing
[Shop\Till []] own and trait
before after(TEA!) TEA!
[Shop\Till []] secrethidden?
[ [1,2]] 3
506000
