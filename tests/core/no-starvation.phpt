--TEST--
Busy tasks cannot starve timers or I/O
--FILE--
<?php
use Scheduler\Channel;

require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$file = fopen(__FILE__, 'r');
$busyWork = [
    'yield' => $scheduler->yield(...),
    'sleep(0)' => fn () => $scheduler->sleep(0),
    'Fiber::suspend' => Fiber::suspend(...),
    'instant children' => fn () => $scheduler->spawn(fn () => 1)->await(),
    'instant groups' => fn () => $scheduler->all([fn () => 1]),
    'due timers' => fn () => $scheduler->sleep(1e-9),
    'ready file' => fn () => $scheduler->waitReadable($file),
    'channel' => function () use ($scheduler) {
        $channel = new Channel();
        $scheduler->spawn(fn () => $channel->send(1));
        $channel->receive();
    },
];
foreach ($busyWork as $name => $step) {
    [$near, $far] = socketPair();
    $timer = $scheduler->spawn(fn () => $scheduler->sleep(0.01));
    $reader = $scheduler->spawn(fn () => $scheduler->waitReadable($near));
    $scheduler->spawn(function () use ($step, $timer, $reader, $far) {
        fwrite($far, 'x');
        while (!$timer->isDone() || !$reader->isDone()) {
            $step();
        }
    });
    $scheduler->run();
    show($name, [$timer->state(), $reader->await()]);
}

$timer = $scheduler->spawn(fn () => $scheduler->sleep(0.01));
while (!$timer->isDone()) {
    $scheduler->yield();
}
show('top-level yield', $timer->state());
?>
--EXPECT--
yield: [Succeeded, true]
sleep(0): [Succeeded, true]
Fiber::suspend: [Succeeded, true]
instant children: [Succeeded, true]
instant groups: [Succeeded, true]
due timers: [Succeeded, true]
ready file: [Succeeded, true]
channel: [Succeeded, true]
top-level yield: Succeeded
