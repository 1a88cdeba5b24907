--TEST--
A pcntl handler can spawn, cancel and sleep, and the work runs after it
--EXTENSIONS--
pcntl
posix
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
pcntl_signal(SIGUSR1, function () use ($scheduler, &$parked) {
    $spawned = $scheduler->spawn(fn () => print "spawned task\n");
    $parked->cancel();
    usleep(1000);
    $scheduler->sleep(0.001);
    $scheduler->yield();
    attempt('await in the handler', $spawned->await(...));
});

foreach (['async' => true, 'dispatched' => false] as $name => $async) {
    section($name);
    pcntl_async_signals($async);
    $parked = $scheduler->spawn(parksUntilCancelled('parked task'));
    $scheduler->spawn(function () {
        posix_kill(getmypid(), SIGUSR1);
        pcntl_signal_dispatch();
        echo "interrupted task goes on\n";
    });
    $scheduler->run();
}
?>
--EXPECT--
-- async
await in the handler: throws Error
interrupted task goes on
spawned task
parked task cleaned up
-- dispatched
await in the handler: throws Error
interrupted task goes on
spawned task
parked task cleaned up
