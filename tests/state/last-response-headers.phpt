--TEST--
http_get_last_response_headers() belongs to the task that made the request
--EXTENSIONS--
openssl
sockets
--SKIPIF--
<?php
if (PHP_VERSION_ID < 80400) {
    exit('skip the function is new in PHP 8.4');
}
?>
--FILE--
<?php
require __DIR__ . '/../hooks/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();
$status = fn (string $path) => fn () => [@file_get_contents($server->url($path)), substr(http_get_last_response_headers()[0], 9, 3)][1];
$latch = new ServerLatch($server);
runUntilHeld($scheduler, $latch, $slow = $scheduler->spawn($status($latch->path('body', 'stall-midway'))));
show('quick', inTask($status('/status/404')));
$latch->open();
show('slow', $slow->await(PATIENCE));
show('a new task', inTask(http_get_last_response_headers(...)));
?>
--EXPECT--
quick: "404"
slow: "200"
a new task: null
