--TEST--
Revolt driver: what is left at the end of a request goes quietly, and shutdown functions can use it
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;

require __DIR__ . '/revolt.inc';
loadRevolt();

$setUp = 'require ' . var_export(__DIR__ . '/revolt.inc', true) . <<<'PHP'
    ;
    use Revolt\EventLoop;
    loadRevolt();
    [$stream, $peer] = socketPair();
    $reader = EventLoop::onReadable($stream, function (string $id) {
        echo "readable\n";
        EventLoop::cancel($id);
    });
    EventLoop::unreference($reader);
    EventLoop::unreference(EventLoop::repeat(3600, says('never')));
    EventLoop::queue(function () {
        try {
            EventLoop::getSuspension()->suspend();
        } finally {
            echo "unwound\n";
        }
    });
    revoltDelay(0.001);
    PHP;

section('leftovers');
showPhpRun($setUp . <<<'PHP'
    $late = new OnDestruct(fn() => EventLoop::queue(says('never')));
    EventLoop::defer(says('never'));
    PHP);

section('exit in a callback');
showPhpRun($setUp . <<<'PHP'
    register_shutdown_function(function () use ($reader, $peer) {
        show('in a shutdown function', revoltDelay(0.001, 'timer'));
        fwrite($peer, 'x');
        EventLoop::reference($reader);
        EventLoop::run();
    });
    EventLoop::defer(fn() => exit(3));
    EventLoop::run();
    PHP);

section('exit in a task, while the main program is suspended');
showPhpRun($setUp . <<<'PHP'
    register_shutdown_function(fn() => show('in a shutdown function', revoltDelay(0.001, 'timer')));
    (new Scheduler())->spawn(fn() => exit(4));
    revoltDelay(3600);
    PHP);
--EXPECT--
-- leftovers
unwound
exit status: 0
-- exit in a callback
unwound
in a shutdown function: "timer"
readable
exit status: 3
-- exit in a task, while the main program is suspended
unwound
in a shutdown function: "timer"
exit status: 4
