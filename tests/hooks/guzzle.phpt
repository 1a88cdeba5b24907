--TEST--
Guzzle requests overlap, also with one client for all tasks
--EXTENSIONS--
curl
openssl
pcntl
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutLibrary('GuzzleHttp');
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

use GuzzleHttp\Client;
use GuzzleHttp\Handler\StreamHandler;
use GuzzleHttp\HandlerStack;
use GuzzleHttp\Promise\Utils;

loadLibrary('GuzzleHttp');
$server = new LoopbackServer();
$requesting = fn (Closure $request, ?Closure $client = null) => new BlockingCall(
    latch: fn () => new ServerLatch($server),
    client: $client ?? fn () => new Client(),
    call: fn (Client $client, ServerLatch $latch, string $token) => (string) $request($client, $server->url($latch->path($token)))->getBody(),
    shared: true,
);
$sync = fn (Client $client, string $url) => $client->get($url);
$promised = fn (Client $client, string $url) => $client->getAsync($url)->wait();
$calls = [
    'get' => $requesting($sync),
    'getAsync' => $requesting($promised),
    'stream handler' => $requesting($sync, fn () => new Client(['handler' => HandlerStack::create(new StreamHandler())])),
];
showEndings($calls);
showContract($calls);

section('one client, eight tasks, one barrier');
$client = new Client();
$scheduler = new Scheduler();
foreach ([
    'get' => $sync,
    'getAsync' => $promised,
    'several promises' => fn (Client $client, string $url) => Utils::unwrap([$client->getAsync($server->url('/delay/5/x')), $client->getAsync($url)])[1],
] as $name => $request) {
    $barrier = $server->url('/barrier/' . uniqueName() . '/8');
    $tasks = array_map(fn (int $number) => fn () => (string) $request($client, "{$barrier}/{$number}")->getBody(), range(1, 8));
    show($name, implode($scheduler->all($tasks, PATIENCE)));
}

section('a promise that starts late is not held up by a stalled one');
$latch = new ServerLatch($server);
$stalled = $scheduler->spawn(fn () => (string) $promised($client, $server->url($latch->path('stalled')))->getBody());
runUntilHeld($scheduler, $latch, $stalled);
$answered = new Scheduler\Deferred();
$late = $scheduler->spawn(fn () => $client->getAsync($server->url('/echo/late'))->then(fn () => $answered->resolve())->wait());
$answered->await(PATIENCE);
$latch->open();
echo resultOf($stalled), ' ', resultOf($late), "\n";
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
get: overlap cancel deadline share queue
getAsync: overlap cancel deadline share queue
stream handler: overlap cancel deadline share queue
-- one client, eight tasks, one barrier
get: "12345678"
getAsync: "12345678"
several promises: "12345678"
-- a promise that starts late is not held up by a stalled one
"stalled" null
