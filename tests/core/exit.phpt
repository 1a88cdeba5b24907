--TEST--
exit() in a task acts as in plain PHP
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$exits = [
    'inside a catch-all' => 'try { exit(3); } catch (Throwable) { echo "caught\n"; } finally { echo "finally\n"; }',
    'with a message' => 'exit("goodbye\n");',
    'in a nested Fiber' => '(new Fiber(function () use ($scheduler) { $scheduler->yield(); exit(4); }))->start();',
    'in a child of a group' => '$scheduler->timeout(3600, fn () => $scheduler->all([fn () => exit(5), fn () => print "sibling\n"]));',
];
foreach ($exits as $title => $exit) {
    section($title);
    showPhpRun(str_replace('EXIT', $exit, <<<'PHP'
        ini_set('error_log', '/dev/null');
        register_shutdown_function(function () use (&$ending) {
            $ending = true;
            echo "shutdown function\n";
        });
        $scheduler = new Scheduler();
        $scheduler->spawn(function () use ($scheduler, &$ending) {
            letTasksPark($scheduler);
            echo "another task went on\n";
        });
        $scheduler->spawn(function () use ($scheduler) {
            EXIT
            echo "the task went on\n";
        }, fn () => print "onError\n");
        try {
            $scheduler->run();
        } catch (Throwable) {
            echo "run() threw\n";
        }
        echo "run() returned\n";
        PHP));
}
?>
--EXPECT--
-- inside a catch-all
shutdown function
exit status: 3
-- with a message
goodbye
shutdown function
exit status: 0
-- in a nested Fiber
shutdown function
exit status: 4
-- in a child of a group
shutdown function
exit status: 5
