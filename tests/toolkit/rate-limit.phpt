--TEST--
A rate limit lets a burst through and spaces the rest, and takes a fake scheduler
--FILE--
<?php
use Scheduler\{SchedulerInterface, Task};
use Scheduler\Toolkit\RateLimit;

require __DIR__ . '/../support/core.php';
require __DIR__ . '/toolkit.inc';

Scheduler::simulate(function () {
    [$scheduler, $limit] = [Scheduler::current(), new RateLimit(0.5, burst: 2)];
    $call = fn () => $limit->with(fn () => since(0));
    show('at once', $scheduler->all(array_fill(0, 4, $call)));
    show('cancelled waiters use up nothing', $scheduler->all([fn () => outcome(fn () => $scheduler->timeout(1, $call)), $call]));
    sleep(94);
    show('a quiet time saves up one burst', $scheduler->all(array_fill(0, 3, $call)));
}, strict: true);

$fake = new class implements SchedulerInterface {
    public array $sleeps = [];
    public function sleep(float $seconds): void { $this->sleeps[] = $seconds; }
    public function now(): float { return array_sum($this->sleeps); }
    public function spawn(callable $task, ?callable $onError = null, ?string $name = null): Task { throw new LogicException(); }
    public function run(?float $timeout = null): void {}
    public function yield(): void {}
    public function all(iterable $tasks, ?float $timeout = null, ?int $limit = null): array { return []; }
    public function settle(iterable $tasks, ?float $timeout = null, ?int $limit = null): array { return []; }
    public function any(iterable $tasks, ?float $timeout = null): mixed { return null; }
    public function map(iterable $items, callable $fn, int $limit): Traversable { yield; }
    public function timeout(float $seconds, callable $fn): mixed { return $fn(); }
    public function shield(callable $fn): mixed { return $fn(); }
    public function scope(callable $fn): mixed { return null; }
};
$limit = new RateLimit(4, scheduler: $fake);
array_map(fn () => $limit->acquire(), range(1, 3));
show('the fake slept', $fake->sleeps);
echo thrownBy(fn () => new RateLimit(0))->getMessage(), "\n", thrownBy(fn () => new RateLimit(1, 0))->getMessage(), "\n";
?>
--EXPECT--
at once: [0, 0, 2, 4]
cancelled waiters use up nothing: ["throws TimeoutException", 6]
a quiet time saves up one burst: [100, 100, 102]
the fake slept: [0.25, 0.25]
$perSecond must be a finite number greater than 0
$burst must be greater than or equal to 1
