--TEST--
max_execution_time ends tasks that spend their time inside the scheduler
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$busyLoops = [
    'switches' => '$scheduler->spawn(function () use ($channel) { while (true) $channel->send(1); });
        $scheduler->spawn(fn () => iterator_count($channel->getIterator()))->await();',
    'native copy' => '$scheduler->spawn(fn () => $scheduler->pipe(fopen("/dev/zero", "r"), fopen("/dev/null", "w")))->await();',
];
foreach ($busyLoops as $title => $busyLoop) {
    section($title);
    showPhpRun(str_replace('BUSY', $busyLoop, <<<'PHP'
        ini_set('display_errors', '0');
        ini_set('error_log', '/dev/null');
        register_shutdown_function(fn () => show(error_get_last()['message'], (new Scheduler())->all([after(0.001, 'ran')])));
        $scheduler = new Scheduler();
        $channel = new Scheduler\Channel();
        set_time_limit(1);
        BUSY
        PHP));
}
?>
--EXPECT--
-- switches
Maximum execution time of 1 second exceeded: ["ran"]
exit status: 255
-- native copy
Maximum execution time of 1 second exceeded: ["ran"]
exit status: 255
