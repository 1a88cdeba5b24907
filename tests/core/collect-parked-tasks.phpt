--TEST--
The cycle collector leaves parked tasks alone, though no handle is left
--FILE--
<?php
use Scheduler\{Deferred, Task};

require __DIR__ . '/../support/core.php';

$driver = new Scheduler();
$gate = new Deferred();
$finished = [];
$freed = 0;
foreach (range(0, 19) as $number) {
    (new Scheduler())->spawn(function () use ($gate, $number, &$finished, &$freed) {
        $local = new OnDestruct(function () use (&$freed) { $freed++; });
        $local->cycle = (object) ['owner' => $local, 'task' => Task::current(), 'fiber' => Fiber::getCurrent(), 'number' => $number];
        $wait = function () use ($gate) {
            $gate->await();
            gc_collect_cycles();
            Scheduler::current()->sleep(0.001);
        };
        match ($number % 3) {
            0 => $wait(),
            1 => (new Fiber($wait))->start(),
            2 => (fn () => yield $wait())()->current(),
        };
        $finished[] = $local->cycle->number;
    });
}
foreach (range(1, 5) as $round) {
    gc_collect_cycles();
    $driver->yield();
}
show('freed while parked', $freed);
$gate->resolve();
while (count($finished) < 20) {
    gc_collect_cycles();
    $driver->yield();
}
show('each finished once', $finished === range(0, 19));
gc_collect_cycles();
show('freed afterwards', $freed);
?>
--EXPECT--
freed while parked: 0
each finished once: true
freed afterwards: 20
