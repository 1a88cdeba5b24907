--TEST--
Tasks that share a SoapClient, or its socket, each get their own replies, faults and traces
--EXTENSIONS--
openssl
soap
sockets
--FILE--
<?php
require __DIR__ . '/support/soap.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();
$client = new SoapClient(null, soapOptions($server));
$quick = fn (string $token) => $server->url('/delay/0/' . soapReply($token));
$meeting = fn (string $name, int $count, string $token) => $server->url("/barrier/{$name}/{$count}/" . soapReply($token));
$each = fn (int $count, Closure $job) => $scheduler->all(array_map(fn (int $n) => fn () => $job("t{$n}", $n), range(1, $count)), PATIENCE);

show('eight clients overlap', $each(8, fn (string $token) => soapGet(new SoapClient(null, soapOptions($server)), $meeting('eight', 8, $token))));

$done = 0;
show('traces, read after all have called', $each(4, function (string $token, int $n) use ($client, $server, $scheduler, &$done) {
    $result = outcome(fn () => soapGet($client, $server->url('/delay/0/' . ($n % 2 ? soapReply($token) : soapFault($token)))));
    $done++;
    runUntil($scheduler, 'all have called', function () use (&$done) { return $done === 4; });

    return [$result, strip_tags($client->__getLastResponse()), str_contains($client->__getLastRequestHeaders(), "%3E{$token}%3C")];
}));
show('a task sees the call of a child that it waited for', inTask(function () use ($client, $quick, $scheduler) {
    soapGet($client, $quick('parent'));
    $scheduler->all([fn () => soapGet($client, $quick('child'))]);

    return strip_tags($client->__getLastResponse());
}));

$latch = new ServerLatch($server);
$holder = $scheduler->spawn(fn () => soapGet($client, $server->url($latch->path(soapReply('holder')))));
runUntilHeld($scheduler, $latch, $holder);
show('a call that never got its turn has no trace', inTask(fn () => [
    outcome(fn () => $scheduler->timeout(0.01, fn () => soapGet($client, $quick('late')))),
    $client->__getLastRequest(),
]));
$latch->open();
$holder->await(PATIENCE);

show('headers and cookies last through the calls that follow', $each(3, function (string $token) use ($client, $server, $quick) {
    $client->__setSoapHeaders(new SoapHeader('urn:t', 'user', $token));
    soapGet($client, $server->url("/cookie/session={$token}/" . soapReply('')));
    soapGet($client, $quick(''));

    return [trim(strip_tags($client->__getLastRequest())), str_contains($client->__getLastRequestHeaders(), "session={$token}")];
}));

// PHP 8.6 refuses to clone one.
$copy = fn () => PHP_VERSION_ID < 80600 ? clone $client : new SoapClient(null, soapOptions($server));
show('clones of a client with a keep-alive socket', $each(3, fn (string $token) => soapGet($copy(), $meeting('clones', 3, $token))));

section('closing the socket under a call');
$latch = new ServerLatch($server);
$parked = $scheduler->spawn(fn () => soapGet($client, $server->url($latch->path(soapReply('stale')))));
runUntilHeld($scheduler, $latch, $parked);
$clone = $copy();
inTask(fn () => fclose(((array) $client)["\0SoapClient\0httpsocket"]));
$latch->open();
show('results', [resultOf($parked), ...$each(2, fn (string $token, int $n) => soapGet($n === 1 ? $client : $clone, $quick($token)))]);

section('an override that leaves its work to other tasks');
$delegating = new class(null, soapOptions($server)) extends SoapClient {
    public function __doRequest($request, $location, $action, $version, $oneWay = false, $parser = null): ?string
    {
        $send = fn () => parent::__doRequest($request, $location, $action, $version, $oneWay);

        return Scheduler::current()->all([$send, $send])[1];
    }
};
show('results', $each(3, fn (string $token) => soapGet($delegating, $quick($token))));
?>
--EXPECT--
eight clients overlap: ["t1", "t2", "t3", "t4", "t5", "t6", "t7", "t8"]
traces, read after all have called: [["\"t1\"", "t1", true], ["throws SoapFault", "e:Servert2", true], ["\"t3\"", "t3", true], ["throws SoapFault", "e:Servert4", true]]
a task sees the call of a child that it waited for: "child"
a call that never got its turn has no trace: ["throws TimeoutException", null]
headers and cookies last through the calls that follow: [["t1", true], ["t2", true], ["t3", true]]
clones of a client with a keep-alive socket: ["t1", "t2", "t3"]
-- closing the socket under a call
results: ["throws ClosedException", "t1", "t2"]
-- an override that leaves its work to other tasks
results: ["t1", "t2", "t3"]
