--TEST--
Outer tasks keep running while a task waits on a scheduler of its own
--FILE--
<?php
use Scheduler\{Deferred, Task};

require __DIR__ . '/../support/core.php';

$outer = new Scheduler();
$innerStarted = new Deferred();
$answer = new Deferred();
show('outside', [Scheduler::current(), Task::current()]);

$task = $outer->spawn(function () use ($outer, $innerStarted, $answer, &$task) {
    $inner = new Scheduler();
    $inner->spawn(function () use ($inner, $innerStarted, $answer) {
        show('inner is current', Scheduler::current() === $inner);
        $innerStarted->resolve();
        show('inner got', $answer->await());
    });
    $inner->run();
    show('outer is current again', [Scheduler::current() === $outer, Task::current() === $task]);
});
$outer->spawn(function () use ($innerStarted, $answer) {
    $innerStarted->await();
    $answer->resolve('from an outer task');
});
$outer->run();
show('outside', [Scheduler::current(), Task::current()]);

section('a task keeps its scheduler alive');
show('current', (new Scheduler())->spawn(fn () => Scheduler::current())->await());
?>
--EXPECT--
outside: [null, null]
inner is current: true
inner got: "from an outer task"
outer is current again: [true, true]
outside: [null, null]
-- a task keeps its scheduler alive
current: Scheduler
