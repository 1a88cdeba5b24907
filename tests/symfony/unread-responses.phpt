--TEST--
An unread HttpClient response neither outlasts a deadline nor loses its error
--EXTENSIONS--
curl
openssl
sockets
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout('Symfony/Component/HttpClient');
?>
--FILE--
<?php
require __DIR__ . '/support.php';
require __DIR__ . '/../support/LoopbackServer.php';
loadParts('Symfony/Component/HttpClient');

use Symfony\Component\HttpClient\{CurlHttpClient, NativeHttpClient, RetryableHttpClient};

$server = new LoopbackServer();
$scheduler = new Scheduler(grace: INF);
// The server never answers, so a wait that the deadline missed would hang this test.
$never = $server->url('/stall/never/x');
$options = ['timeout' => 3600];

foreach ([new CurlHttpClient($options), new NativeHttpClient($options), new RetryableHttpClient(new CurlHttpClient($options))] as $http) {
    section(describe($http));
    $hold = function () use ($http, $never) {
        $responses = [$http->request('GET', $never), $http->request('GET', $never)];
        sleep(3600);
    };
    attempt('held in a task', fn () => $scheduler->all([$hold], timeout: 0.02));
    attempt('held in timeout()', fn () => $scheduler->timeout(0.02, $hold));
    attempt('asked for after the deadline', fn () => $scheduler->all([fn () => Scheduler\Task::current()->cancel() ?? $hold()]));
    attempt('returned', fn () => $scheduler->all([fn () => $http->request('GET', $never), fn () => sleep(3600)], timeout: 0.02));
    attempt('beside one that is read', fn () => $scheduler->all([function () use ($http, $never) {
        [$first, $second] = [$http->request('GET', $never), $http->request('GET', $never)];
        $first->getContent();
    }], timeout: 0.02));
    if (!$http instanceof NativeHttpClient || PHP_VERSION_ID >= 80400) {
        $scheduler->settle([function () use ($http, $never) { $http->request('GET', $never); sleep(3600); }], timeout: 0.02);
    }

    attempt('dropped, with an error', fn () => $scheduler->all([function () use ($http, $server) {
        $http->request('GET', $server->url('/status/404'));
    }]));
    $name = bin2hex(random_bytes(4));
    $responses = $scheduler->all([
        fn () => $http->request('GET', $server->url("/barrier/{$name}/2/one")),
        fn () => $http->request('GET', $server->url("/barrier/{$name}/2/two")),
        fn () => $http->request('GET', $server->url('/status/404')),
    ]);
    show('read afterwards', array_map(fn ($response) => outcome($response->getContent(...)), $responses));
    $scheduler->settle([function () use ($http, $server, $name) {
        try {
            sleep(3600);
        } finally {
            $http->request('GET', $server->url("/barrier/bye{$name}/1/x"));
        }
    }], timeout: 0.01);
    show('sent by clean-up', $server->arrived("bye{$name}"));
}
?>
--EXPECT--
-- CurlHttpClient
held in a task: throws TimeoutException
held in timeout(): throws TimeoutException
asked for after the deadline: throws CancelledError
returned: throws TimeoutException
beside one that is read: throws TimeoutException
dropped, with an error: throws ClientException
read afterwards: ["\"one\"", "\"two\"", "throws ClientException"]
sent by clean-up: 1
-- NativeHttpClient
held in a task: throws TimeoutException
held in timeout(): throws TimeoutException
asked for after the deadline: throws CancelledError
returned: throws TimeoutException
beside one that is read: throws TimeoutException
dropped, with an error: throws ClientException
read afterwards: ["\"one\"", "\"two\"", "throws ClientException"]
sent by clean-up: 1
-- RetryableHttpClient
held in a task: throws TimeoutException
held in timeout(): throws TimeoutException
asked for after the deadline: throws CancelledError
returned: throws TimeoutException
beside one that is read: throws TimeoutException
dropped, with an error: throws ClientException
read afterwards: ["\"one\"", "\"two\"", "throws ClientException"]
sent by clean-up: 1
