--TEST--
Tasks that need one class whose autoloader waits all succeed, and it loads once
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$sources = [
    'Rate' => 'class Rate { const ONE = 1; }',
    'Base' => 'class Base {}',
    'Priced' => 'interface Priced {}',
    'Left' => 'class Left extends Base implements Priced {}',
    'Right' => 'class Right extends Base implements Priced {}',
    'Slow' => 'Scheduler::current()->yield(); if (true) { class Slow {} }',
    'Probing' => 'show("asking for itself", class_exists("Probing")); if (true) { class Probing {} }',
    'Shared' => 'class Shared {}',
];
$loads = [];
spl_autoload_register(function ($class) use ($scheduler, $sources, &$loads) {
    $loads[] = $class;
    $scheduler->sleep(0.001);
    eval($sources[$class] ?? '');
});
$together = function (string $title, callable ...$uses) use ($scheduler, &$loads) {
    $loads = [];
    attempt($title, fn () => $scheduler->all($uses));
    sort($loads);
    show('loads', $loads);
};
$together('one class', fn () => new Rate(), fn () => Rate::ONE, fn () => class_exists('\rate'), fn () => unserialize('O:4:"Rate":0:{}'));
$together('one parent', fn () => new Left(), fn () => new Right(), fn () => new Left());
$together('a file that waits', fn () => new Slow(), fn () => new Slow());
$together('recursion is still refused', fn () => new Probing());
show('missing', $scheduler->all([fn () => class_exists('Missing'), fn () => class_exists('Missing')]));

$task = $scheduler->spawn(fn () => new Shared());
$scheduler->yield();
show('top level and a task', [new Shared(), $task->await()]);
?>
--EXPECT--
one class: [Rate, 1, true, Rate]
loads: ["Rate"]
one parent: [Left, Right, Left]
loads: ["Base", "Left", "Priced", "Right"]
a file that waits: [Slow, Slow]
loads: ["Slow"]
asking for itself: false
recursion is still refused: [Probing]
loads: ["Probing"]
missing: [false, false]
top level and a task: [Shared, Shared]
