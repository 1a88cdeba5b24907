--TEST--
Races are logged however the request ends, and only by the process that had them
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$endings = [
    'exit' => 'exit(3);',
    'fatal error' => 'eval("function twice() {} function twice() {}");',
    'out of memory' => 'ini_set("memory_limit", "4M"); for ($all = null;;) { $one = new stdClass(); $one->next = $all; $all = $one; }',
    'fork' => 'pcntl_fork() ? pcntl_wait($status) : exit;',
];
foreach ($endings as $name => $ending) {
    $script = temporaryFile('<?php
        $shared = new stdClass();
        $job = function ($me) use ($shared) { $shared->user = $me; usleep(1); return $shared->user; };
        $scheduler = new Scheduler();
        $scheduler->all([fn () => $job(1), fn () => $job(2)]);
        $scheduler->all([function () { usleep(1); ' . $ending . ' }, function () use ($shared) { $shared->other = 1; usleep(1000); }]);
    ');
    [$process, $output] = startPhp(['-d', 'fiber_scheduler.races=1', '-d', 'error_log=', $script]);
    echo "$name: ", substr_count(stream_get_contents($output), 'race on stdClass::$user'), ' logged, status ', proc_close($process), "\n";
}
?>
--EXPECT--
exit: 1 logged, status 3
fatal error: 1 logged, status 255
out of memory: 1 logged, status 255
fork: 1 logged, status 0
