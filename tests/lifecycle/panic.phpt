--TEST--
A Rust panic is one fatal error, after which no task goes on and shutdown code still works
--SKIPIF--
<?php
preg_match('~/\S+fiber_scheduler\.so~', file_get_contents('/proc/self/maps'), $library);
if (!str_contains(file_get_contents($library[0]), 'FIBER_SCHEDULER_PANIC_IN_SLEEP')) {
    exit('skip only a dev build can be made to panic');
}
?>
--ENV--
RUST_BACKTRACE=0
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$places = [
    'on the driver' => '$scheduler->sleep(0.01);',
    'in a task' => '$scheduler->all([fn() => $scheduler->sleep(0.01)]);',
    'in a hooked libc call' => '$scheduler->all([fn() => usleep(10_000)]);',
];
foreach ($places as $place => $code) {
    section($place);
    ob_start();
    showPhpRun(<<<'PHP'
        $scheduler = new Scheduler();
        $scheduler->spawn(parksUntilCancelled('bystander'));
        $scheduler->yield();
        register_shutdown_function(function () use ($scheduler) {
            putenv('FIBER_SCHEDULER_PANIC_IN_SLEEP');
            show('at shutdown', $scheduler->all([fn() => usleep(1000), fn() => 2]));
        });
        putenv('FIBER_SCHEDULER_PANIC_IN_SLEEP=1');
        PHP . "{$code} echo 'went on';");
    echo implode("\n", preg_grep('/^$|panicked at|^a panic|^note:/', explode("\n", ob_get_clean()), PREG_GREP_INVERT)), "\n";
}
?>
--EXPECTF--
-- on the driver
Fatal error: fiber_scheduler: internal error: a panic was asked for in %s
fiber_scheduler: 1 unfinished task at the end of the request: %s
at shutdown: [null, 2]
exit status: 255
-- in a task
Fatal error: fiber_scheduler: internal error: a panic was asked for in %s
fiber_scheduler: 1 unfinished task at the end of the request: %s
at shutdown: [null, 2]
exit status: 255
-- in a hooked libc call
Fatal error: fiber_scheduler: internal error: a panic was asked for in %s
fiber_scheduler: 1 unfinished task at the end of the request: %s
at shutdown: [null, 2]
exit status: 255
