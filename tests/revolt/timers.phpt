--TEST--
Revolt driver: timers fire in order, never early, on the virtual clock too, and free their memory
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

$scheduler = new Scheduler();

Scheduler::simulate(function () use ($scheduler) {
    $start = $scheduler->now();
    $stamp = function (string $name) use ($scheduler, $start) {
        printf("%s at %.1f\n", $name, $scheduler->now() - $start);
    };
    EventLoop::delay(3600.1, fn() => $stamp('late'));
    $cancelled = EventLoop::delay(5, fn() => $stamp('cancelled'));
    $restarted = EventLoop::delay(10, fn() => $stamp('restarted'));
    $repeat = EventLoop::repeat(1000.3, fn() => $stamp('repeat'));
    $scheduler->sleep(1);
    EventLoop::delay(0.1, fn() => $stamp('earlier than the alarm'));
    EventLoop::cancel($cancelled);
    EventLoop::enable(EventLoop::disable($restarted));
    $scheduler->sleep(2500);
    EventLoop::cancel($repeat);
    EventLoop::run();
});

$start = $scheduler->now();
revoltDelay(0.01);
show('early', $scheduler->now() - $start < 0.01);

$churn = function () use ($scheduler) {
    for ($round = 0; $round < 1000; $round++) {
        $timer = EventLoop::delay(3600, says('never'));
        revoltDelay(0);
        EventLoop::cancel($timer);
    }
};
$first = EventLoop::delay(3000, says('never'));
$churn();
$before = memory_get_usage();
$churn();
show('memory is flat', memory_get_usage() - $before < 50_000);
--EXPECT--
earlier than the alarm at 1.1
restarted at 11.0
repeat at 1000.3
repeat at 2000.6
late at 3600.1
early: false
memory is flat: true
