--TEST--
An uncaught TimeoutException or CancelledError shows where the task was waiting
--FILE--
<?php
require __DIR__ . '/../support/core.php';

function queryVendor() { Scheduler::current()->sleep(INF); }

$scheduler = new Scheduler();
$cancelled = $scheduler->spawn(fn () => queryVendor());
$scheduler->yield();
$cancelled->cancel();
$calls = [
    'cancel' => $cancelled->await(...),
    'timeout' => fn () => $scheduler->timeout(1, fn () => queryVendor()),
    'all' => fn () => $scheduler->all([fn () => queryVendor()], 1),
    'any' => fn () => $scheduler->any([fn () => queryVendor()], 1),
    'settle' => fn () => $scheduler->settle([fn () => queryVendor()], 1)[0]->await(),
];
$scheduler->run();
foreach ($calls as $name => $call) {
    showMentions($name, (string) Scheduler::simulate(fn () => thrownBy($call)), 'queryVendor()', 'Scheduler->sleep(');
}
$error = thrownBy(fn () => $scheduler->timeout(0.001, queryVendor(...)));
show('previous', $error->getPrevious());
show('thrown in this file', [$error->getFile() === __FILE__, $error->getPrevious()->getFile() === __FILE__]);
?>
--EXPECT--
cancel: complete
timeout: complete
all: complete
any: complete
settle: complete
previous: CancelledError
thrown in this file: [true, true]
