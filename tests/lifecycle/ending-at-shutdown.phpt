--TEST--
Parked tasks run finally when a shutdown function exits or throws, and a fatal error there stays the only one
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$endings = [
    'exit' => 'exit(3)',
    'exception' => 'throw new Failure()',
    'fatal error' => 'eval("class A {} class A {}")',
    'memory_limit' => 'ini_set("memory_limit", "8M") && str_repeat("x", 1 << 30)',
];
foreach ($endings as $name => $ending) {
    foreach (['directly' => $ending, 'in a task' => "\$scheduler->all([fn() => {$ending}])"] as $place => $code) {
        ob_start();
        showPhpRun(<<<'PHP'
            $scheduler = new Scheduler();
            $parked = function () {
                try {
                    usleep(60_000_000);
                } finally {
                    fwrite(STDOUT, "FINALLY\n");
                }
            };
            $scheduler->spawn($parked);
            $scheduler->spawn(fn() => $scheduler->all([$parked]));
            $scheduler->spawn(fn() => (new Fiber($parked))->start());
            letTasksPark($scheduler);
            PHP . "register_shutdown_function(fn() => {$code});");
        $output = ob_get_clean();
        [$finally, $fatal] = [substr_count($output, "FINALLY\n"), substr_count($output, 'Fatal error')];
        echo "{$name} {$place}: {$finally} finally, {$fatal} fatal, ", strstr($output, 'exit status');
    }
}
?>
--EXPECT--
exit directly: 3 finally, 0 fatal, exit status: 3
exit in a task: 3 finally, 0 fatal, exit status: 3
exception directly: 3 finally, 1 fatal, exit status: 255
exception in a task: 3 finally, 1 fatal, exit status: 255
fatal error directly: 0 finally, 1 fatal, exit status: 255
fatal error in a task: 0 finally, 1 fatal, exit status: 255
memory_limit directly: 0 finally, 1 fatal, exit status: 255
memory_limit in a task: 0 finally, 1 fatal, exit status: 255
