--TEST--
A value's destructor can use the object that is dropping it
--FILE--
<?php
use Scheduler\{Channel, Pool, TaskLocal};

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$channel = new Channel();
$sender = $scheduler->spawn(fn () => $channel->send(new OnDestruct(fn () => show('unsent value', [$channel->close(), count($channel)]))));
letTasksPark($scheduler);
$sender->cancel();
$scheduler->run();
// The error's trace may hold the value.
$sender = null;

$local = new TaskLocal();
$scheduler->spawn(function () use ($local) {
    $local->set(new OnDestruct(fn () => [show('replaced local', $local->get()), $local->set('from the destructor')]));
    $local->set('second');
    show('then', $local->get());
    $local->set(new OnDestruct(fn () => [$local->set('at the end'), print "ended task's local\n"]));
})->await();

$pool = new Pool(function () use (&$pool) {
    return new OnDestruct(fn () => attempt('closed resource', fn () => $pool->with(fn () => null)));
}, 1);
$pool->with(fn () => null);
$pool->close();

$buffer = new Channel(1);
$buffer->send(new OnDestruct(fn () => $scheduler->spawn(fn () => print "spawned by a buffered value\n")));
$buffer = null;
$scheduler->run();
?>
--EXPECT--
unsent value: [null, 0]
replaced local: "second"
then: "from the destructor"
ended task's local
closed resource: throws ClosedException
spawned by a buffered value
