--TEST--
Tasks queue for the autoloader in linear time, and none is left behind
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$during = [];
spl_autoload_register(function (string $class) use ($scheduler, &$during) {
    $scheduler->yield();
    ($during[$class] ?? fn() => null)();
    str_starts_with($class, 'Missing') || eval("class {$class} {}");
});
$load = fn(string $class) => fn() => class_exists($class);

foreach (['Class', 'Missing'] as $prefix) {
    $before = $scheduler->stats()['switches'];
    $found = $scheduler->all(array_map(fn($number) => $load("{$prefix}{$number}"), range(1, 200)));
    show("{$prefix}: found", array_unique($found));
    show("{$prefix}: under 10 switches each", ($scheduler->stats()['switches'] - $before) < 2000);
}

section('a task whose class has come does not wait behind a slow one');
$done = new Scheduler\Channel();
$during = ['Outer' => $load('Inner'), 'Slow' => fn() => [$done->receive(), $done->receive()]];
show('found', $scheduler->all([
    $load('Outer'),
    $load('Slow'),
    fn() => [class_exists('Outer'), $done->send(1)],
    fn() => [class_exists('Inner'), $done->send(2)],
]));

section('the task that is woken to go next is cancelled');
$first = $scheduler->spawn(function () use (&$second) {
    class_exists('First');
    $second->cancel();
});
$second = $scheduler->spawn($load('Second'));
show('third', $scheduler->spawn($load('Third'))->await());

section('a fork stops the holder');
$during = ['Held' => ($release = new Scheduler\Deferred())->await(...)];
$scheduler->spawn($load('Held'));
letTasksPark($scheduler);
if (pcntl_fork() === 0) {
    exit(outcome($load('InChild')) . "\n");
}
pcntl_wait($status);
$release->resolve();
$scheduler->run();
?>
--EXPECT--
Class: found: [true]
Class: under 10 switches each: true
Missing: found: [false]
Missing: under 10 switches each: true
-- a task whose class has come does not wait behind a slow one
found: [true, true, [true, null], [true, null]]
-- the task that is woken to go next is cancelled
third: true
-- a fork stops the holder
true
