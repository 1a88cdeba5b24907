--TEST--
Changing a curl handle that another task is parked in is safe
--EXTENSIONS--
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();

/** The parked task may finish, fail or be interrupted, but both tasks end and nobody sees foreign bytes. */
$interfere = function (string $name, Closure $transfer, Closure $change) use ($server, $scheduler): void {
    $latch = new ServerLatch($server);
    $handle = curlHandle($server->url($latch->path('reply', 'stall-midway')), [CURLOPT_HTTPHEADER => ['X-Long: ' . str_repeat('x', 100)]]);
    $multi = curl_multi_init();
    $parked = $scheduler->spawn(fn () => $transfer($handle, $multi));
    runUntilHeld($scheduler, $latch, $parked);
    $changer = $scheduler->spawn(fn () => @$change($handle, $multi));
    letTasksPark($scheduler);
    $latch->open();
    $result = resultOf($parked);
    resultOf($changer);
    $safe = in_array($result, ['"reply"', '"re"', '""', 'false', 'null', 'throws ClosedException'], true) && $changer->isDone();
    echo $name, ': ', $safe ? 'safe' : $result, "\n";
};

section('in curl_exec');
foreach ([
    'curl_close' => fn ($handle) => curl_close($handle),
    'curl_reset' => fn ($handle) => curl_reset($handle),
    'curl_setopt' => fn ($handle) => curl_setopt_array($handle, [CURLOPT_HTTPHEADER => [], CURLOPT_WRITEFUNCTION => fn () => 0]),
    'curl_copy_handle' => fn ($handle) => curl_copy_handle($handle),
    'clone' => fn ($handle) => clone $handle,
    'curl_multi_add_handle' => fn ($handle, $multi) => curl_multi_add_handle($multi, $handle),
] as $name => $change) {
    $interfere($name, fn ($handle) => curl_exec($handle), $change);
}

section('in curl_multi_select');
foreach ([
    'curl_multi_remove_handle' => fn ($handle, $multi) => curl_multi_remove_handle($multi, $handle),
    'curl_multi_close' => fn ($handle, $multi) => curl_multi_close($multi),
    'curl_multi_exec' => fn ($handle, $multi) => runMulti($multi),
    'curl_close' => fn ($handle) => curl_close($handle),
] as $name => $change) {
    $interfere($name, function ($handle, $multi) {
        curl_multi_add_handle($multi, $handle);
        runMulti($multi);

        return curl_multi_getcontent($handle);
    }, $change);
}

section('handles that share connections');
$share = curl_share_init();
curl_share_setopt($share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
foreach ([1, 2] as $round) {
    $fetch = fn (string $token) => fn () => curl_exec(curlHandle($server->url("/barrier/round{$round}/3/{$token}"), [CURLOPT_SHARE => $share]));
    show("round {$round}", $scheduler->all(array_map($fetch, ['a', 'b', 'c']), PATIENCE));
}
?>
--EXPECT--
-- in curl_exec
curl_close: safe
curl_reset: safe
curl_setopt: safe
curl_copy_handle: safe
clone: safe
curl_multi_add_handle: safe
-- in curl_multi_select
curl_multi_remove_handle: safe
curl_multi_close: safe
curl_multi_exec: safe
curl_close: safe
-- handles that share connections
round 1: ["a", "b", "c"]
round 2: ["a", "b", "c"]
