--TEST--
Isolation keeps nothing alive past the task that had it
--FILE--
<?php
use Scheduler\Isolation;

require __DIR__ . '/../support/serial.php';

final class Holder
{
    public static mixed $current = 'root';
    public mixed $value = null;
}
$says = static fn (string $text) => new OnDestruct(static fn () => print "$text\n");
$scheduler = new Scheduler();
Isolation::properties(Holder::class, 'current');

section('what a task assigns goes when it ends, however it ends');
$scheduler->settle([
    fn () => (bool) (Holder::$current = $says('returned')),
    function () use ($says) { Holder::$current = $says('failed'); throw new Failure(); },
    function () use ($says) { Holder::$current = $says('cancelled'); Scheduler::current()->sleep(INF); },
], timeout: 0.2);

section('it goes at once when it is replaced');
$scheduler->all([function () use ($says) {
    Holder::$current = $says('replaced in a task');
    pause();
    Holder::$current = null;
    echo "after\n";
}, pause(...)]);
Holder::$current = $says('replaced outside');
$scheduler->all([pause(...), pause(...)]);
Holder::$current = 'root';
echo "after\n";

section('a child holds what it started with');
Holder::$current = $says('inherited');
$task = $scheduler->spawn(fn () => print "child runs\n");
Holder::$current = 'root';
$task->await();

section('a destructor that assigns or throws');
$reporting = reportingScheduler();
$reporting->spawn(function () {
    Holder::$current = new OnDestruct(function () {
        Holder::$current = new OnDestruct(fn () => throw new Failure('in a destructor'));
    });
});
$reporting->run();
show('outside', Holder::$current);

section('a cycle');
$scheduler->all([function () use ($says) {
    Holder::$current = $says('collected');
    Holder::$current->cycle = Holder::$current;
    pause(2);
}, fn () => show('while parked', gc_collect_cycles())]);
gc_collect_cycles();

section('an object that goes while tasks are parked');
$holder = new Holder();
Isolation::properties($holder, 'value');
$weak = WeakReference::create($holder);
$scheduler->all([
    function () use ($weak, $says) { $weak->get()->value = $says('its value'); pause(3); },
    function () use (&$holder, $weak) { $holder = null; show('gone', $weak->get() === null); },
]);

section('objects that come and go beside a parked task');
$parked = $scheduler->spawn(function () use ($scheduler) {
    Holder::$current = 'parked';
    outcome(fn () => $scheduler->sleep(INF));
    return Holder::$current;
});
$job = function (int $item) use ($scheduler) {
    $holder = new Holder();
    $holder->value = "start $item";
    Isolation::properties($holder, 'value');
    $scheduler->all([fn () => $holder->value = "child $item"]);
    return $holder->value === "start $item";
};
$run = fn () => count(array_filter(iterator_to_array($scheduler->map(range(1, 1000), $job, 8))));
show('right', $run());
$before = memory_get_usage();
$run();
show('flat', memory_get_usage() - $before < 20_000);
$parked->cancel();
show('it kept its own', $parked->await());
?>
--EXPECT--
-- what a task assigns goes when it ends, however it ends
returned
failed
cancelled
-- it goes at once when it is replaced
replaced in a task
after
replaced outside
after
-- a child holds what it started with
child runs
inherited
-- a destructor that assigns or throws
reported: Failure(in a destructor)
outside: "root"
-- a cycle
while parked: 0
collected
-- an object that goes while tasks are parked
gone: true
its value
-- objects that come and go beside a parked task
right: 1000
flat: true
it kept its own: "parked"
