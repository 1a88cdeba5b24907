--TEST--
Tasks can share a multi handle, and a share handle
--EXTENSIONS--
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

use Scheduler\Deferred;

$server = new LoopbackServer();
$share = curl_share_init();
curl_share_setopt($share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
$piped = fn (string $path) => curlHandle($server->secureUrl($path), [
    CURLOPT_CAINFO => $server->certificate,
    CURLOPT_SHARE => $share,
    CURLOPT_HTTP_VERSION => CURL_HTTP_VERSION_2TLS,
    CURLOPT_PIPEWAIT => true,
    CURLOPT_FORBID_REUSE => true,
]);
$early = [$piped('/echo/a'), $piped('/echo/b'), $piped('/echo/c')];

$scheduler = new Scheduler();
$fetch = function (CurlMultiHandle $multi, CurlHandle $handle): string {
    $status = curl_multi_add_handle($multi, $handle);
    runMulti($multi);

    return "{$status} " . curl_multi_getcontent($handle);
};

section('CURLOPT_PIPEWAIT with shared connections');
show('curl_exec', $scheduler->all(array_map(fn ($handle) => fn () => curl_exec($handle), $early), PATIENCE));
show('a multi handle each', $scheduler->all(array_map(fn ($token) => fn () => $fetch(curl_multi_init(), $piped("/echo/{$token}")), ['a', 'b', 'c']), PATIENCE));

section('a transfer is added while another task selects');
$multi = curl_multi_init();
$latch = new ServerLatch($server);
$tasks = [];
foreach (['a', 'b', 'c'] as $token) {
    $tasks[] = $scheduler->spawn(fn () => $fetch($multi, curlHandle($server->url($latch->path($token)))));
    runUntilHeld($scheduler, $latch, ...$tasks);
}
$tasks[0]->cancel();
echo resultOf($tasks[0]);
$latch->open();
echo ' ', resultOf($tasks[1]), ' ', resultOf($tasks[2]), "\n";

section("a cancellation does not cut the callback of another task's transfer");
$multi = curl_multi_init();
[$entered, $release, $received] = [new Deferred(), new Deferred(), ''];
$others = curlHandle($server->url('/echo/whole'), [
    CURLOPT_WRITEFUNCTION => function ($handle, string $bytes) use ($entered, $release, &$received) {
        $entered->resolve();
        $release->await();
        $received .= $bytes;

        return strlen($bytes);
    },
]);
inTask(fn () => curl_multi_add_handle($multi, $others));
$driver = $scheduler->spawn(fn () => $fetch($multi, curlHandle($server->url('/stall/never/x'))));
$entered->await(PATIENCE);
$driver->cancel();
letTasksPark($scheduler);
$release->resolve();
echo resultOf($driver), " {$received}\n";
?>
--EXPECT--
-- CURLOPT_PIPEWAIT with shared connections
curl_exec: ["a", "b", "c"]
a multi handle each: ["0 a", "0 b", "0 c"]
-- a transfer is added while another task selects
throws CancelledError "0 b" "0 c"
-- a cancellation does not cut the callback of another task's transfer
throws CancelledError whole
