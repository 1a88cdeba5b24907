--TEST--
Revolt driver: callbacks, suspended tasks and blocking calls overlap
--SKIPIF--
<?php require __DIR__ . '/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
use Revolt\EventLoop;
use Scheduler\Deferred;

require __DIR__ . '/revolt.inc';
loadRevolt();

require __DIR__ . '/../support/LoopbackServer.php';
$server = new LoopbackServer();
$scheduler = new Scheduler();

$throughRevolt = function (string $path) use ($server): string {
    [$stream] = nonBlocking($server->connect());
    fwrite($stream, "{$path}\n");
    $suspension = EventLoop::getSuspension();
    $line = '';
    EventLoop::onReadable($stream, function (string $id) use ($stream, $suspension, &$line) {
        $line .= fread($stream, 100);
        if (str_ends_with($line, "\n")) {
            EventLoop::cancel($id);
            $suspension->resume(trim($line));
        }
    });
    return $suspension->suspend();
};
$blocking = fn(string $path) => file_get_contents($server->url($path));
$inCallback = function (Closure $fetch, string $path): string {
    $result = new Deferred();
    EventLoop::defer(fn() => $result->resolve($fetch($path)));
    return $result->await();
};

// No request is answered until all five have arrived.
show('replies', $scheduler->all([
    fn() => $inCallback($blocking, '/barrier/all/5/a'),
    fn() => $inCallback($blocking, '/barrier/all/5/b'),
    fn() => $inCallback($throughRevolt, '/barrier/all/5/c'),
    fn() => $blocking('/barrier/all/5/d'),
    fn() => $throughRevolt('/barrier/all/5/e'),
], timeout: 60));

section('an unreferenced callback runs while a wait of the scheduler drives the loop');
$fired = new Deferred();
EventLoop::unreference(EventLoop::delay(0.001, fn() => $fired->resolve('fired')));
show('timer', $fired->await());
--EXPECT--
replies: ["a", "b", "c", "d", "e"]
-- an unreferenced callback runs while a wait of the scheduler drives the loop
timer: "fired"
