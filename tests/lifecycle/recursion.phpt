--TEST--
Recursion in a task goes as deep as in a plain Fiber, and runaway recursion ends the same way
--EXTENSIONS--
pcntl
posix
--INI--
memory_limit=32M
xdebug.mode=off
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipUnderValgrind('it overflows the stack on purpose');
?>
--FILE--
<?php
require __DIR__ . '/request.inc';

ini_set('display_errors', '0');
ini_set('error_log', '/dev/null');
posix_setrlimit(POSIX_RLIMIT_CORE, 0, 0);

function onPhpStack(int $depth): void
{
    $depth === 0 || onPhpStack($depth - 1);
}

function onNativeStack(int $depth): void
{
    // PHP 8.6 compiles a plain call of it into a loop.
    $map = array_map(...);
    $depth === 0 || $map(onNativeStack(...), [$depth - 1]);
}

$cases = [
    'deep PHP stack' => fn () => onPhpStack(50_000),
    'deep native stack' => fn () => onNativeStack(1000),
    'runaway PHP stack' => fn () => onPhpStack(-1),
    'runaway native stack' => fn () => onNativeStack(-1),
];
foreach ($cases as $name => $recurse) {
    $body = fn () => exit(outcome($recurse) === 'null' ? 0 : 1);
    $inFiber = inChild(fn () => (new Fiber($body))->start());
    $inTask = inChild(function () use ($body) {
        // Neighbours on both sides, which a missing guard would let it run into.
        $scheduler = new Scheduler();
        $scheduler->all([after(INF, null), fn () => [$scheduler->yield(), $body()], after(INF, null)]);
    });
    show($name, $inTask === $inFiber ? $inTask : "{$inTask}, but {$inFiber} in a Fiber");
}
?>
--EXPECTF--
deep PHP stack: "status 0"
deep native stack: "status 0"
runaway PHP stack: "status 255"
runaway native stack: "%rsignal 11|status 1%r"
