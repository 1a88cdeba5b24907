--TEST--
A fatal error in a task acts as in plain PHP, and no finally runs
--FILE--
<?php
require __DIR__ . '/../support/core.php';

foreach (['eval("function strlen() {}");', '(new Fiber(fn () => eval("function strlen() {}")))->start();'] as $fatal) {
    showPhpRun(str_replace('FATAL', $fatal, <<<'PHP'
        ini_set('error_log', '/dev/null');
        register_shutdown_function(fn () => show('shutdown function sees it', str_contains(error_get_last()['message'], 'strlen')));
        $scheduler = new Scheduler();
        $scheduler->spawn(parksUntilCancelled('parked task'));
        $scheduler->spawn(function () use ($scheduler) {
            $scheduler->spawn(fn () => print "another task went on\n");
            try {
                FATAL
            } finally {
                echo "finally\n";
            }
        });
        $scheduler->run();
        echo "run() returned\n";
        PHP));
}
?>
--EXPECTF--
Fatal error: Cannot redeclare %Sstrlen()%A
shutdown function sees it: true
exit status: 255

Fatal error: Cannot redeclare %Sstrlen()%A
shutdown function sees it: true
exit status: 255
