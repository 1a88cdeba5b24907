--TEST--
Seeded programs over isolated variables compute in tasks what each computes alone in plain PHP
--INI--
memory_limit=-1
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

#[AllowDynamicProperties]
final class World
{
    public static $loose;
    public static array|string|null $strict;
    public $plain;
    public array|string|null $typed;
}
const PLACES = ['World::$loose', 'World::$strict', '$world->plain', '$world->typed', '$world->dynamic', '$GLOBALS["one"]', '$GLOBALS["two"]'];

/** Statements of one task. Each task notes what it sees in $seen. */
function program(int $depth, string $name): string
{
    $code = '$r0 = $r1 = null; $seen = [];';
    for ($step = mt_rand(3, 14); $step > 0; $step--) {
        [$at, $alias] = [mt_rand(0, 6), '$r' . mt_rand(0, 1)];
        [$place, $value] = [PLACES[$at], "str_repeat('$name.$step', 1)"];
        $code .= match (mt_rand(0, $depth > 0 ? 11 : 9)) {
            0 => "$place = $value;",
            1 => "$place = [...(array) ($place ?? []), $value];",
            2 => "if (is_array($place ?? null)) { {$place}[] = $value; }",
            3 => $at < 2 ? "$place = null;" : "unset($place);",
            4 => "$place ??= null; $alias = &$place;",
            5 => "$alias = $value;",
            6 => "unset($alias); $alias = $value; $place = &$alias;",
            7, 8, 9 => 'pause(' . mt_rand(1, 3) . ');',
            default => "\$spawn('$name.$step', function () use (\$world, \$spawn) {" . program($depth - 1, "$name.$step") . '});',
        };
        $code .= '$seen[] = json_encode([read($world), $r0, $r1]);';
    }
    return "$code return \$seen;";
}
$each = fn (Closure $statement) => implode(array_map($statement, PLACES, array_keys(PLACES)));
$isSet = fn (string $place, int $at) => match (true) {
    $at < 2 => 'true',
    $at < 5 => 'array_key_exists("' . substr($place, 8) . '", get_object_vars($world))',
    default => 'array_key_exists(' . substr($place, 9, -1) . ', $GLOBALS)',
};
eval('function read($world) { $all = [];' . $each(fn ($place, $at) => "if ({$isSet($place, $at)}) \$all[$at] = $place;") . 'return $all; }');
eval('function write($world, $all) {' . $each(fn ($place, $at) => ($at < 2 ? "$place = &\$all[$at];" : "unset($place); if (array_key_exists($at, \$all)) $place = \$all[$at];")) . '}');

function alone(Closure $main): array
{
    [$world, $results] = [new World(), []];
    $queue = [['main', fn () => null, array_fill(0, 7, 'start')]];
    $spawn = function (string $name, Closure $task) use (&$queue, $world) { $queue[] = [$name, $task, read($world)]; };
    $queue[0][1] = fn () => $main($world, $spawn);
    while ([$name, $task, $values] = array_shift($queue)) {
        write($world, $values);
        $results[$name] = $task();
    }
    ksort($results, SORT_STRING);
    return $results;
}

function inTasks(Closure $main, int $seed): array
{
    [$world, $results, $scheduler] = [new World(), [], new Scheduler()];
    write($world, array_fill(0, 7, 'start'));
    Isolation::properties($world, 'loose', 'strict', 'plain', 'typed', 'dynamic');
    Isolation::globals('one', 'two');
    $spawn = function (string $name, Closure $task) use (&$results, $scheduler) {
        $scheduler->spawn(function () use (&$results, $name, $task) { $results[$name] = $task(); });
    };
    $run = fn () => $main($world, $spawn);
    $results['main'] = match ($seed % 3) { 0 => $run(), 1 => $scheduler->shield($run), 2 => $scheduler->spawn($run)->await() };
    $scheduler->run();
    ksort($results, SORT_STRING);
    return $results;
}

$programs = $expected = [];
foreach (range(1, (int) (getenv('SEEDS') ?: (getenv('TEST_VALGRIND') ? 60 : 400))) as $seed) {
    mt_srand($seed);
    $programs[$seed] = eval('return function ($world, $spawn) {' . program(3, 'main') . '};');
    $expected[$seed] = alone($programs[$seed]);
}
show('there were many tasks', array_sum(array_map(count(...), $expected)) > 3 * count($expected));
show('seeds that differ', array_keys(array_filter($programs, fn ($main, $seed) => inTasks($main, $seed) !== $expected[$seed], ARRAY_FILTER_USE_BOTH)));
?>
--EXPECT--
there were many tasks: true
seeds that differ: []
