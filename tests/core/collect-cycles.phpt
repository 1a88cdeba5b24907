--TEST--
Cycles through the extension's objects are freed
--FILE--
<?php
use Scheduler\{Channel, Deferred, Pool, Task, TaskLocal};

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$finished = function (Task $task) {
    outcome($task->await(...));
    return $task;
};
$holders = [
    'task result' => fn ($owner) => $finished($scheduler->spawn(fn () => $owner)),
    'task error' => fn ($owner) => $finished($scheduler->spawn(fn () => throw new class ($owner) extends Exception {
        public function __construct(public $owner) {}
    })),
    "task's onError" => fn ($owner) => $finished($scheduler->spawn(fn () => 1, fn () => $owner)),
    "scheduler's onError" => fn ($owner) => new Scheduler(fn () => $owner),
    'channel buffer' => function ($owner) {
        $channel = new Channel(1);
        $channel->send($owner);
        return $channel;
    },
    'channel foreach' => function ($owner) {
        $channel = new Channel(1);
        $channel->send($owner);
        $loop = (function () use ($channel) { foreach ($channel as $value) { yield; } })();
        $loop->current();
        return $loop;
    },
    'channel iterator' => function ($owner) {
        $channel = new Channel(1);
        $channel->send($owner);
        return $channel->getIterator();
    },
    'map iterator with results waiting' => function ($owner) use ($scheduler) {
        $iterator = $scheduler->map([1, 2, 3], fn () => $owner, 3)->getIterator();
        $iterator->current();
        return $iterator;
    },
    'deferred value' => function ($owner) {
        $deferred = new Deferred();
        $deferred->resolve($owner);
        return $deferred;
    },
    'pool' => function ($owner) {
        $pool = new Pool(fn () => $owner, 1, fn () => (bool) $owner, fn () => $owner);
        $pool->with(fn () => null);
        return $pool;
    },
    'task-local default' => fn ($owner) => new TaskLocal($owner),
    'unstarted map' => fn ($owner) => $scheduler->map([$owner], fn () => $owner, 1),
];
foreach ($holders as $name => $hold) {
    $owner = new stdClass();
    $owner->holder = $hold($owner);
    $reference = WeakReference::create($owner);
    unset($owner);
    gc_collect_cycles();
    echo $name, ': ', $reference->get() === null ? 'freed' : 'leaked', "\n";
}

section('a finished task lets go of its callable');
$captured = new OnDestruct(fn () => print "callable freed\n");
$task = $scheduler->spawn(function () use ($captured) {});
unset($captured);
$scheduler->run();
echo "handle still held\n";
?>
--EXPECT--
task result: freed
task error: freed
task's onError: freed
scheduler's onError: freed
channel buffer: freed
channel foreach: freed
channel iterator: freed
map iterator with results waiting: freed
deferred value: freed
pool: freed
task-local default: freed
unstarted map: freed
-- a finished task lets go of its callable
callable freed
handle still held
