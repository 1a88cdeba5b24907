--TEST--
A Fiber observer sees each task as a Fiber of its own, made in its spawner, although stacks are reused
--EXTENSIONS--
ffi
--INI--
ffi.enable=1
error_log=/dev/null
--FILE--
<?php
require __DIR__ . '/Tracer.inc';

$scheduler = new Scheduler();
$scheduler->all([pause(...)]);
$tracer = new Tracer();
$query = fn (string $name) => fn () => $tracer->span($name, fn () => [pause(), $tracer->path()][1]);

section('jobs on the same stacks');
foreach (['job 1', 'job 2'] as $job) {
    show($job, $tracer->span($job, fn () => $scheduler->all([$query('a'), $query('b')])));
}
show('one after another, with no wait', $tracer->span('job 3', fn () => $scheduler->all(array_fill(0, 3, $tracer->path(...)))));
show('stacks', $scheduler->stats()['stacks']);
show('lives', $tracer->tally());

section('the parent is the span at the spawn');
$tasks = array_map(fn ($job) => $tracer->span($job, fn () => $scheduler->spawn($query('a'))), ['job 1', 'job 2']);
show('detached', array_map(fn ($task) => $task->await(), $tasks));
$fanOut = fn (string $name) => fn () => $tracer->span($name, fn () => $scheduler->all([$query('x'), $tracer->startedIn(...)]));
show('nested', $tracer->span('job', fn () => $scheduler->all([$fanOut('a'), $fanOut('b')])));
show('stand-in', $tracer->span('job', fn () => $scheduler->timeout(60, $query('a'))));
show("a user's Fiber in a task", $scheduler->all([fn () => $tracer->span('task', function () use ($scheduler, $query, $tracer) {
    ($fiber = new Fiber(fn () => $tracer->span('fiber', fn () => $scheduler->all([$query('a')]))))->start();
    return $fiber->getReturn();
})]));
$tracer->span('job', fn () => $scheduler->spawn(fn () => throw new Failure(), fn () => show('error handler', $query('a')())));
$scheduler->run();
show('lives', $tracer->tally());

section('endings');
$scheduler->spawn(fn () => 1)->cancel();
$scheduler->spawn(fn () => $GLOBALS['known'] = Fiber::getCurrent());
$scheduler->any([fn () => $tracer->span('cancelled', fn () => sleep(3600)), fn () => 1]);
show('its Fiber ends', $known->isTerminated());
$scheduler->spawn(fn () => $tracer->span('stopped', fn () => sleep(3600)));
$scheduler->yield();
$scheduler->spawn(fn () => 'never starts');
Scheduler::reset();
show('lives', $tracer->tally());
show('complaints', $tracer->complaints);

foreach (['exit' => 'exit(3);', 'a fatal error' => 'eval("class Failure {}");', 'memory_limit' => 'ini_set("memory_limit", "32M"); str_repeat("x", 1 << 26);'] as $name => $ending) {
    section($name);
    showPhpRun('require "' . __DIR__ . '/Tracer.inc";
        ini_set("display_errors", "0");
        ini_set("error_log", "/dev/null");
        [$tracer, $scheduler] = [new Tracer(), new Scheduler()];
        register_shutdown_function(function () use ($tracer, $scheduler) {
            $scheduler->all([fn () => 1]);
            show("at shutdown", [$tracer->tally(), $tracer->complaints]);
        });
        $scheduler->all([fn () => sleep(3600), function () { pause(); ' . $ending . ' }]);');
}
?>
--EXPECT--
-- jobs on the same stacks
job 1: ["job 1/a", "job 1/b"]
job 2: ["job 2/a", "job 2/b"]
one after another, with no wait: ["job 3", "job 3", "job 3"]
stacks: 2
lives: {init start end destroy: 7, alive: 0}
-- the parent is the span at the spawn
detached: ["job 1/a", "job 2/a"]
nested: [["job/a/x", "job/a"], ["job/b/x", "job/b"]]
stand-in: "job/a"
a user's Fiber in a task: [["task/fiber/a"]]
error handler: "job/a"
lives: {init start end destroy: 13, alive: 0}
-- endings
its Fiber ends: true
lives: {init destroy: 1, init start end destroy: 5, alive: 0}
complaints: []
-- exit
at shutdown: [{init start end destroy: 3, alive: 0}, []]
exit status: 3
-- a fatal error
at shutdown: [{init start end destroy: 3, alive: 0}, []]
exit status: 255
-- memory_limit
at shutdown: [{init start end destroy: 3, alive: 0}, []]
exit status: 255
