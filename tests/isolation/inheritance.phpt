--TEST--
What a task starts with, and who shares the values of the code outside tasks
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

final class Tenant
{
    public static mixed $current = 'root';
    public static mixed $late = 'old';
}
$scheduler = new Scheduler();
$read = static fn () => Tenant::$current;

section('tasks that exist start from the value at the registration');
$parked = $scheduler->spawn(function () { pause(3); return Tenant::$current; });
$scheduler->yield();
$queued = $scheduler->spawn($read);
Tenant::$current = 'registered';
Isolation::properties(Tenant::class, 'current');
Tenant::$current = 'later';
Isolation::properties(Tenant::class, 'current');
show('they see', [$parked->await(), $queued->await(), Tenant::$current]);

section('a task registers');
show('each sees', [...$scheduler->all([
    function () { pause(2); return Tenant::$late; },
    function () { Isolation::properties(Tenant::class, 'late'); Tenant::$late = 'mine'; pause(3); return Tenant::$late; },
]), Tenant::$late]);

section('a copy is made at the spawn');
$tasks = [];
foreach ([[1], [1, 2], 'three'] as $value) {
    Tenant::$current = $value;
    $tasks[] = $scheduler->spawn($read);
}
show('they see', array_map(fn ($task) => $task->await(), $tasks));
Tenant::$current = new ArrayObject();
$scheduler->all([fn () => Tenant::$current[] = 'added']);
show('an object is shared', count(Tenant::$current));

section('a hidden task stands in for its caller');
Tenant::$current = 'caller';
$other = $scheduler->spawn(function () { pause(2); return Tenant::$current; });
$scheduler->timeout(60, function () { Tenant::$current .= ' timeout'; pause(); });
$scheduler->shield(function () { pause(); Tenant::$current .= ' shield'; });
$child = $scheduler->scope(function ($scope) use ($read) { Tenant::$current .= ' scope'; return $scope->spawn($read); });
show('they see', [Tenant::$current, $child->await(), $other->await()]);

section('a background task starts from the code outside tasks');
$background = new Scheduler(background: true);
$fromTask = function () use ($background, $read) {
    Tenant::$current = 'private';
    return $background->spawn($read)->await();
};
Tenant::$current = 'outside';
show('unchanged since the spawn', $scheduler->spawn($fromTask)->await());
$task = $scheduler->spawn($fromTask);
Tenant::$current = 'changed';
show('changed since', $task->await());

section('map, and a Fiber inside a task');
show('map', iterator_to_array($scheduler->map([1, 2], function (int $item) {
    Tenant::$current .= $item;
    $fiber = new Fiber(function () { pause(); Tenant::$current .= ' in a fiber'; });
    $fiber->start();
    return Tenant::$current;
}, 2)));
?>
--EXPECT--
-- tasks that exist start from the value at the registration
they see: ["registered", "registered", "later"]
-- a task registers
each sees: ["old", "mine", "old"]
-- a copy is made at the spawn
they see: [[1], [1, 2], "three"]
an object is shared: 1
-- a hidden task stands in for its caller
they see: ["caller timeout shield scope", "caller timeout shield scope", "caller"]
-- a background task starts from the code outside tasks
unchanged since the spawn: "outside"
changed since: "changed"
-- map, and a Fiber inside a task
map: ["changed1 in a fiber", "changed2 in a fiber"]
