--TEST--
Objects cannot be cloned, serialized, constructed twice or left unconstructed
--FILE--
<?php
use Scheduler\{Channel, Deferred, Pool, Results, Scope, Semaphore, Task, TaskLocal};

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$objects = [
    $scheduler, $scheduler->spawn(fn () => 1), $scheduler->scope(fn (Scope $scope) => $scope), $scheduler->map([], 'abs', 1),
    new Channel(), new Deferred(), new Semaphore(), new Pool(fn () => 1, 1), new TaskLocal(),
];
foreach ($objects as $object) {
    $class = $object::class;
    show(describe($object), array_map(thrownBy(...), [
        fn () => clone $object,
        fn () => $object->extra = 1,
        fn () => serialize($object),
        fn () => unserialize(sprintf('O:%d:"%s":0:{}', strlen($class), $class)),
        fn () => (new ReflectionClass($class))->newInstanceWithoutConstructor(),
    ]));
}

section('new');
foreach ([Task::class, Scope::class, Results::class] as $class) {
    attempt($class, fn () => new $class());
}

section('a second __construct');
$task = $scheduler->spawn(after(0.001, 'finished'));
attempt('Scheduler', fn () => $scheduler->__construct());
$scheduler->run();
show('kept its task', $task->state());

$channel = new Channel(1);
$channel->send('buffered');
attempt('Channel', fn () => $channel->__construct(5));
show('kept its value', $channel->receive());

$local = new TaskLocal('first');
attempt('TaskLocal', fn () => $local->__construct('second'));
show('kept its default', $local->get());

$pool = new Pool(fn () => 'first', 1);
attempt('Pool', fn () => $pool->__construct(fn () => 'second', 1));
show('kept its factory', $pool->with(fn ($resource) => $resource));
attempt('Semaphore', fn () => (new Semaphore())->__construct(2));
?>
--EXPECT--
Scheduler: [Error, Error, Exception, Exception, ReflectionException]
Task: [Error, Error, Exception, Exception, ReflectionException]
Scope: [Error, Error, Exception, Exception, ReflectionException]
Results: [Error, Error, Exception, Exception, ReflectionException]
Channel: [Error, Error, Exception, Exception, ReflectionException]
Deferred: [Error, Error, Exception, Exception, ReflectionException]
Semaphore: [Error, Error, Exception, Exception, ReflectionException]
Pool: [Error, Error, Exception, Exception, ReflectionException]
TaskLocal: [Error, Error, Exception, Exception, ReflectionException]
-- new
Scheduler\Task: throws Error
Scheduler\Scope: throws Error
Scheduler\Results: throws Error
-- a second __construct
Scheduler: throws Error
kept its task: Succeeded
Channel: throws Error
kept its value: "buffered"
TaskLocal: throws Error
kept its default: "first"
Pool: throws Error
kept its factory: "first"
Semaphore: throws Error
