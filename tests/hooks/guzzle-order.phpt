--TEST--
Random graphs of Guzzle promises run their callbacks in the same order in a task as in plain PHP
--EXTENSIONS--
openssl
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutLibrary('GuzzleHttp');
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

use GuzzleHttp\Promise\{Coroutine, Create, Promise, Utils};

loadLibrary('GuzzleHttp');

function settledByWait(string $method): Promise
{
    return $promise = new Promise(function () use (&$promise, $method) {
        $promise->$method('root');
    });
}

function program(int $seed): array
{
    mt_srand($seed);
    $log = [];
    $promises = [settledByWait('resolve'), settledByWait('resolve'), settledByWait('reject'), Create::promiseFor(1), Create::rejectionFor('no')];
    foreach (range(1, 25) as $step) {
        [$first, $second, $kind] = [$promises[array_rand($promises)], $promises[array_rand($promises)], mt_rand(0, 9)];
        $callback = function () use (&$log, $step, $kind, $second) {
            $log[] = $step;

            return match ($kind) {
                0 => $second,
                1 => throw new Failure("step {$step}"),
                2 => Create::rejectionFor("step {$step}"),
                3 => Create::promiseFor($step),
                default => $step,
            };
        };
        $promises[] = match (mt_rand(0, 6)) {
            0 => Utils::settle([$first, $second])->then($callback),
            1 => Utils::all([$first, $second])->then($callback),
            2 => $first->otherwise($callback),
            3 => Coroutine::of(fn () => yield $first)->then($callback),
            default => $first->then($callback, mt_rand(0, 1) === 0 ? $callback : null),
        };
        match (mt_rand(0, 12)) {
            0 => $first->cancel(),
            1, 2 => $log[] = outcome($second->wait(...)),
            default => null,
        };
    }
    foreach (array_reverse($promises) as $promise) {
        $log[] = outcome($promise->wait(...));
    }
    Utils::queue()->run();

    return $log;
}

$isAdapted = fn () => class_exists('Scheduler\Internal\Guzzle\Seams', false);
$seeds = range(1, getenv('TEST_VALGRIND') === false ? 200 : 10);
$plain = array_combine($seeds, array_map(program(...), $seeds));
show('adapted before the first task', $isAdapted());
show('seeds that differ', array_values(array_filter($seeds, fn (int $seed) => inTask(fn () => program($seed)) !== $plain[$seed])));
show('adapted', $isAdapted());

section("another's file of the same name");
$folder = temporaryFile() . '.d';
mkdir($folder);
show('missing', observe(fn () => include "{$folder}/Promise.php") === str_replace('Promisf', 'Promise', observe(fn () => include "{$folder}/Promisf.php")));
file_put_contents("{$folder}/Utils.php", '<?php namespace Other; function inspect() { return "as written"; } return inspect();');
show('present', include "{$folder}/Utils.php");
unlink("{$folder}/Utils.php");
rmdir($folder);
?>
--EXPECT--
adapted before the first task: false
seeds that differ: []
adapted: true
-- another's file of the same name
missing: true
present: "as written"
