--TEST--
After a shutdown function fills the heap, a stopped task's transaction is rolled back with no second fatal error
--EXTENSIONS--
redis
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind("it is about PHP's own allocator");
?>
--FILE--
<?php
require __DIR__ . '/../support/core.php';

foreach (['directly' => '$fill', 'in a task' => 'fn() => $scheduler->all([$fill])'] as $place => $atShutdown) {
    section($place);
    ob_start();
    showPhpRun('require "' . __DIR__ . '/../support/databases.php";' . <<<'PHP'
        ini_set('memory_limit', '16M');
        $scheduler = new Scheduler();
        [$redis, $isInMulti] = [connectRedis(), new Scheduler\Deferred()];
        $scheduler->spawn(fn() => [$redis->multi()->set(uniqueName(), 'x'), $isInMulti->resolve(), sleep(60)]);
        for ($count = 0; $count < 300; $count++) {
            $scheduler->spawn(fn() => sleep(60));
        }
        $isInMulti->await();
        $fill = function () {
            $GLOBALS['heap'] = array_fill(0, 200_000, null);
            for ($index = 0; ; $index++) {
                $GLOBALS['heap'][$index] = str_repeat('x', $index % 500);
            }
        };
        PHP . "register_shutdown_function({$atShutdown});");
    $output = ob_get_clean();
    show('fatal errors', substr_count($output, 'Fatal error'));
    showMentions('log', $output, 'Allowed memory size', 'rolled back', '301 unfinished tasks', 'exit status: 255');
}
?>
--EXPECT--
-- directly
fatal errors: 1
log: complete
-- in a task
fatal errors: 1
log: complete
