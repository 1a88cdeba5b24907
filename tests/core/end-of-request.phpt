--TEST--
Unfinished tasks are unwound once, after shutdown functions, and one log line counts them
--FILE--
<?php
require __DIR__ . '/../support/core.php';

showPhpRun(<<<'PHP'
    register_shutdown_function(fn () => print "shutdown function\n");
    $scheduler = new Scheduler();
    $park = function () use ($scheduler) {
        try {
            $scheduler->sleep(3600);
            echo "went on\n";
        } finally {
            echo "finally\n";
        }
    };
    $scheduler->spawn($park);
    $scheduler->spawn(fn () => (new Fiber($park))->start());
    $scheduler->spawn(function () use ($scheduler) {
        try {
            (new Scheduler\Channel())->receive();
        } finally {
            echo "finally\n";
            $scheduler->sleep(3600);
        }
    });
    $scheduler->yield();
    echo "end of script\n";
    PHP);

section('a task that never started');
showPhpRun('(new Scheduler())->spawn(fn () => print "started\n");');

section('nothing unfinished');
showPhpRun('(new Scheduler())->spawn(fn () => 1)->await();');
?>
--EXPECTF--
end of script
shutdown function
%rfinally\nfinally\nfinally\nfiber_scheduler: [^\n]*\b3\b[^\n]*|fiber_scheduler: [^\n]*\b3\b[^\n]*\nfinally\nfinally\nfinally%r
exit status: 0
-- a task that never started
fiber_scheduler: %S1%S
exit status: 0
-- nothing unfinished
exit status: 0
