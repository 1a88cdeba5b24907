--TEST--
Cancelled blocking code unwinds, and its clean-up can still do I/O
--EXTENSIONS--
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler(grace: 3600);
$cancelWhenHeld = function (Closure $body, ?Scheduler $other = null) use ($server, $scheduler): void {
    $latch = new ServerLatch($server);
    $task = ($other ?? $scheduler)->spawn(fn () => $body($server->url($latch->path('reply'))));
    runUntilHeld($scheduler, $latch, $task);
    $task->cancel();
    echo resultOf($task), "\n";
};

section('a retry loop that catches Exception');
$cancelWhenHeld(function (string $url) use ($server) {
    try {
        while (true) {
            try {
                curl_exec(curlHandle($url)) ?: throw new RuntimeException('try again');
            } catch (Exception) {
                sleep(1);
            }
        }
    } finally {
        show('finally', file_get_contents($server->url('/delay/5/goodbye')));
    }
});

section('a loop that swallows everything cannot wait after the grace period');
$cancelWhenHeld(function (string $url) {
    return array_map(outcome(...), [fn () => file_get_contents($url), fn () => sleep(3600), fn () => file_get_contents($url)]);
}, new Scheduler(grace: 0.01));

section('shield lets the call finish');
$latch = new ServerLatch($server);
$shielded = $scheduler->spawn(function () use ($scheduler, $server, $latch) {
    show('shielded', $scheduler->shield(fn () => file_get_contents($server->url($latch->path('reply')))));
    sleep(3600);
});
runUntilHeld($scheduler, $latch, $shielded);
$shielded->cancel();
letTasksPark($scheduler);
$latch->open();
echo resultOf($shielded), "\n";

section('no warning, no last error and no change of error_reporting');
$cancelWhenHeld(function (string $url) {
    set_error_handler(fn (int $level, string $message) => throw new ErrorException($message));
    $error = thrownBy(fn () => file_get_contents($url));

    return [$error, $error->getPrevious(), error_get_last(), error_reporting() === E_ALL, $error->getTrace()[0]['function']];
});

section('a cancellation that is already pending leaves no reply behind');
$stream = $server->connect();
attempt('cancelled', fn () => inTask(function () use ($stream) {
    Scheduler\Task::current()->cancel();

    return exchange($stream, '/stall/pending/stale');
}));
$server->release('pending');
show('no stale reply', @exchange($stream, '/echo/fresh') !== 'stale');
?>
--EXPECT--
-- a retry loop that catches Exception
finally: "goodbye"
throws CancelledError
-- a loop that swallows everything cannot wait after the grace period
["throws CancelledError", "throws CancelledError", "throws CancelledError"]
-- shield lets the call finish
shielded: "reply"
throws CancelledError
-- no warning, no last error and no change of error_reporting
[CancelledError, null, null, true, "file_get_contents"]
-- a cancellation that is already pending leaves no reply behind
cancelled: throws CancelledError
no stale reply: true
