--TEST--
A task that a destructor spawns takes nothing from an object that the same collection is about to free
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

final class Service
{
    public array $stack = [];
    public ?self $cycle = null;
}
$scheduler = new Scheduler();
$service = new Service();
Isolation::properties($service, 'stack');
$service->stack = [$service->cycle = $service, new ArrayObject()];
$spawning = new OnDestruct(function () use ($scheduler) {
    $scheduler->spawn(fn () => print "the task runs\n");
});
$spawning->cycle = $spawning;
unset($service, $spawning);
gc_collect_cycles();

// These take the memory that was freed, and a second release would take theirs.
$others = array_map(fn (int $number) => [$number, $number], range(1, 200));
$scheduler->run();
$later = array_map(fn (int $number) => [-$number, -$number], range(1, 200));
show('intact', $others === array_map(fn (int $number) => [$number, $number], range(1, 200)));
?>
--EXPECT--
the task runs
intact: true
