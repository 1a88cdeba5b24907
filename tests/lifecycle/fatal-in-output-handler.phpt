--TEST--
A parked task's buffers are not put back on the stack that a fatal error in an output handler has destroyed
--FILE--
<?php
require __DIR__ . '/../support/core.php';

showPhpRun(<<<'PHP'
    error_reporting(0);
    ini_set('error_log', '/dev/null');
    (new Scheduler())->all([
        fn () => [ob_start(), print 'captured', sleep(600)],
        fn () => [ob_start(fn () => ob_start()), ob_end_flush()],
    ]);
    PHP);
?>
--EXPECT--
exit status: 255
