--TEST--
Tasks can share one Symfony HttpClient
--EXTENSIONS--
curl
openssl
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutLibrary('Symfony/Component/HttpClient');
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

loadLibrary('Symfony/Component/HttpClient');
$server = new LoopbackServer();
$scheduler = new Scheduler();
$client = new Symfony\Component\HttpClient\CurlHttpClient(['cafile' => $server->certificate]);

foreach (['url', 'secureUrl'] as $url) {
    $latch = new ServerLatch($server);
    $tasks = [];
    foreach (['a', 'b', 'c'] as $token) {
        $tasks[] = $scheduler->spawn(fn () => $client->request('GET', $server->$url($latch->path($token)))->getContent());
        runUntilHeld($scheduler, $latch, ...$tasks);
    }
    show('beside them', inTask(fn () => $client->request('GET', $server->$url('/echo/quick'))->getContent()));
    $tasks[0]->cancel();
    echo resultOf($tasks[0]);
    $latch->open();
    echo ' ', resultOf($tasks[1]), ' ', resultOf($tasks[2]), "\n";
}
?>
--EXPECT--
beside them: "quick"
throws CancelledError "b" "c"
beside them: "quick"
throws CancelledError "b" "c"
