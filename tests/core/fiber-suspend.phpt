--TEST--
A bare Fiber::suspend() is a yield, and one with a value throws at that call
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
foreach (['a', 'b'] as $name) {
    $scheduler->spawn(function () use ($name) {
        echo "$name starts\n";
        show("$name resumes with", Fiber::suspend());
        show("$name resumes with", Fiber::suspend(null));
    });
}
$scheduler->run();

$scheduler->spawn(function () {
    foreach ([1, false, new stdClass()] as $value) {
        attempt('suspend with ' . describe($value), fn () => Fiber::suspend($value));
    }
    show('thrown at the call', thrownBy(fn () => Fiber::suspend(1))->getLine() === __LINE__);
})->await();

$spinner = $scheduler->spawn(function () {
    while (true) {
        Fiber::suspend();
    }
});
$scheduler->sleep(0.001);
$spinner->cancel();
attempt('cancelled while suspended', $spinner->await(...));
attempt('outside any Fiber', Fiber::suspend(...));
?>
--EXPECT--
a starts
b starts
a resumes with: null
b resumes with: null
a resumes with: null
b resumes with: null
suspend with 1: throws LogicException
suspend with false: throws LogicException
suspend with stdClass: throws LogicException
thrown at the call: true
cancelled while suspended: throws CancelledError
outside any Fiber: throws FiberError
