--TEST--
A child starts with its spawner's TaskLocal values, and its own are invisible to others
--FILE--
<?php
use Scheduler\{Scope, TaskLocal};

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$user = new TaskLocal('nobody');
$other = new TaskLocal();
show('defaults', [$user->get(), $other->get(), $scheduler->spawn($user->get(...))->await()]);

$user->set('at spawn');
$parent = $scheduler->spawn(function () use ($scheduler, $user, $other) {
    $seen = [$user->get()];
    $user->set('parent');
    $other->set('untouched');
    $child = $scheduler->spawn(fn () => [$user->get(), $user->set('child'), $user->get(), $other->get()]);
    $user->set(null);
    return [...$seen, $child->await(), $user->get()];
});
$sibling = $scheduler->spawn(fn () => [$scheduler->yield(), $user->get(), $other->get()]);
$user->set('top level');
show('parent', $parent->await());
show('sibling', $sibling->await());
show('top level', [$user->get(), $other->get()]);

section('every way to start a task');
$read = fn () => $user->get();
$inherit = fn () => [
    (new Scheduler())->spawn($read)->await(), $scheduler->all([$read])[0], $scheduler->settle([$read])[0]->await(),
    $scheduler->any([$read]), [...$scheduler->map([1], $read, 1)][0], $scheduler->timeout(3600, $read), $scheduler->shield($read),
    $scheduler->scope(fn (Scope $scope) => $scope->spawn($read)->await()),
];
show('from top level', array_unique([...$inherit(), Scheduler::simulate($read)]));
show('from a task', array_unique($scheduler->spawn(fn () => [$user->set('task'), $inherit()][1])->await()));

section("a user's Fiber shares its task's values");
show('value', $scheduler->spawn(fn () => [(new Fiber($user->set(...)))->start('from a Fiber'), $user->get()][1])->await());
?>
--EXPECT--
defaults: ["nobody", null, "nobody"]
parent: ["at spawn", ["parent", null, "child", "untouched"], null]
sibling: [null, "at spawn", null]
top level: ["top level", null]
-- every way to start a task
from top level: ["top level"]
from a task: ["task"]
-- a user's Fiber shares its task's values
value: "from a Fiber"
