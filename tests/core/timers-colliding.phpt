--TEST--
5,000 timers with colliding deadlines all fire, in order
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind('it crashes on the guard markers of a crowd of stacks');
?>
--INI--
fiber.stack_size=256K
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function firingOrder(callable $delayOf): array
{
    $scheduler = new Scheduler();
    $fired = [];
    foreach (range(0, 4999) as $number) {
        $scheduler->spawn(function () use ($scheduler, $number, $delayOf, &$fired) {
            $scheduler->sleep($delayOf($number));
            $fired[] = $number;
        });
    }
    $scheduler->run();
    return $fired;
}

show('one delay on the real clock', firingOrder(fn () => 0.01) === range(0, 4999));

// Only the virtual clock makes deadlines exactly equal.
$delayOf = fn ($number) => 1 + $number * 7 % 10;
$expected = range(0, 4999);
usort($expected, fn ($a, $b) => [$delayOf($a), $a] <=> [$delayOf($b), $b]);
show('ten equal deadlines', Scheduler::simulate(fn () => firingOrder($delayOf)) === $expected);
?>
--EXPECT--
one delay on the real clock: true
ten equal deadlines: true
