--TEST--
Task::around() wraps every task, in its spawner
--FILE--
<?php
use Scheduler\Task;

require __DIR__ . '/../support/serial.php';

$scheduler = new Scheduler();
$mode = 'label';
foreach (['outer', 'inner'] as $label) {
    Task::around(function (callable $task) use ($label, &$mode, $scheduler) {
        $spawner = Task::current()?->name() ?? 'outside';
        return match ($label === 'outer' ? 'label' : $mode) {
            'label' => fn () => "$label($spawner " . $task() . ')',
            'twice' => fn () => $task() . $task(),
            'spawns' => $scheduler->spawn(fn () => $task)->await(),
            'throws' => throw new Failure('in the wrapper'),
            'forgets' => null,
        };
    });
}
$job = fn () => 'job';
show('spawn', $scheduler->spawn($job)->await());
show('from a task', $scheduler->spawn(fn () => $scheduler->spawn($job)->await(), name: 'parent')->await());
show('all', $scheduler->all([$job]));
show('settle', $scheduler->settle([$job])[0]->await());
show('any', $scheduler->any([$job]));
show('scope', $scheduler->scope(fn ($scope) => str_replace(Task::current()->name(), 'hidden', $scope->spawn($job)->await())));
show('map', iterator_to_array($scheduler->map(['k' => 'v'], fn ($value, $key) => $key . $value, 1)));
show('hidden tasks', [$scheduler->timeout(60, $job), $scheduler->shield($job), $scheduler->scope($job)]);

$order = [];
$item = function (int $item) use (&$order) { $order[] = "in $item"; usleep(1000); $order[] = "out $item"; };
iterator_to_array($scheduler->map(new ArrayIterator([1, 2]), $item, 2));
show('blocking calls still overlap', array_slice($order, 0, 2));

$mode = 'twice';
show('called twice', iterator_to_array($scheduler->map(['v'], fn ($value) => $value, 1)));
$mode = 'spawns';
show('a wrapper that spawns and waits', $scheduler->all([$job]));
$mode = 'throws';
attempt('a wrapper that throws', fn () => $scheduler->all([$job]));
$mode = 'forgets';
echo thrownBy(fn () => $scheduler->spawn($job))->getMessage(), "\n";
show('left over', $scheduler->tasks());
?>
--EXPECT--
spawn: "outer(outside inner(outside job))"
from a task: "outer(outside inner(outside outer(parent inner(parent job))))"
all: ["outer(outside inner(outside job))"]
settle: "outer(outside inner(outside job))"
any: "outer(outside inner(outside job))"
scope: "outer(hidden inner(hidden job))"
map: {k: "outer(outside inner(outside kv))"}
hidden tasks: ["job", "job", "job"]
blocking calls still overlap: ["in 1", "in 2"]
called twice: ["outer(outside vv)"]
a wrapper that spawns and waits: ["outer(outside job)"]
a wrapper that throws: throws Failure(in the wrapper)
The function given to Task::around() must return a callable, null returned
left over: []
