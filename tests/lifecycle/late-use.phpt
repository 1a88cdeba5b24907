--TEST--
The scheduler is used in each late phase of a request: it works, or fails with an Error
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$phases = [
    'shutdown function' => 'register_shutdown_function($use);',
    'destructor of a global' => '$global = new OnDestruct($use);',
    'destructor of a cycle' => '$cycle = new OnDestruct($use); $cycle->cycle = $cycle;',
    'output handler' => 'ob_start(function () use ($use) { $use(); return ""; });',
    'finally of an unfinished task' => '$scheduler->spawn(function () use ($scheduler, $use) {
        try { $scheduler->sleep(INF); } finally { try { $use(); } finally { echo "its wait went on unwinding it\n"; } }
    });',
    'stream closed after the request' => 'final class Late {
        public $context;
        public function stream_open() { $this->context = $GLOBALS["use"]; return true; }
        public function stream_close() { ($this->context)(); }
    }
    stream_wrapper_register("late", Late::class);
    $streams = [fopen("late://", "r")];',
];
foreach ($phases as $title => $phase) {
    section($title);
    showPhpRun(str_replace('PHASE', $phase, <<<'PHP'
        ini_set('error_log', '/dev/null');
        $scheduler = new Scheduler();
        $channel = new Scheduler\Channel();
        $parked = $scheduler->spawn(fn () => $channel->receive());
        $use = function () use ($scheduler, $channel, $parked) {
            $outcome = outcome(fn () => $scheduler->all([after(0.001, 'worked')])[0]);
            outcome(fn () => [$scheduler->spawn(fn () => $scheduler->sleep(INF)), $channel->close(), $parked->cancel()]);
            outcome(fn () => [$parked->state(), $scheduler->tasks(), Scheduler::dump()]);
            file_put_contents('php://stdout', "{$outcome}\n");
        };
        PHASE
        $scheduler->yield();
        PHP));
}

section('first used after the request');
showPhpRun('$use = fn () => file_put_contents("php://stdout", outcome(fn () => (new Scheduler())->all([time(...)])) . "\n");' . end($phases));
?>
--EXPECTF--
-- shutdown function
"worked"
exit status: 0
-- destructor of a global
%r"worked"|throws Error%r
exit status: 0
-- destructor of a cycle
%r"worked"|throws Error%r
exit status: 0
-- output handler
throws Error
exit status: 0
-- finally of an unfinished task
its wait went on unwinding it
exit status: 0
-- stream closed after the request
throws Error
exit status: 0
-- first used after the request
throws Error
exit status: 0
