--TEST--
curl parks only its task
--EXTENSIONS--
curl
openssl
pcntl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$easy = fn (string $url = 'url', string $route = 'stall') => new BlockingCall(
    latch: fn () => new ServerLatch($server),
    client: fn () => curlHandle('', [CURLOPT_CAINFO => $server->certificate]),
    call: function (CurlHandle $handle, ServerLatch $latch, string $token) use ($server, $url, $route) {
        curl_setopt($handle, CURLOPT_URL, $server->$url($latch->path($token, $route)));

        return curl_exec($handle);
    },
    shared: true,
);
$calls = [
    'curl_exec' => $easy(),
    'curl_exec, in the body' => $easy(route: 'stall-midway'),
    'curl_exec, HTTPS' => $easy(url: 'secureUrl'),
    'curl_multi_select' => new BlockingCall(
        latch: fn () => new ServerLatch($server),
        client: fn () => curl_multi_init(),
        call: function (CurlMultiHandle $multi, ServerLatch $latch, string $token) use ($server) {
            curl_multi_add_handle($multi, $handle = curlHandle($server->url($latch->path($token))));
            runMulti($multi);

            return curl_multi_getcontent($handle);
        },
    ),
];
showEndings($calls);
showContract($calls);

$transfer = function (string $url, array $options = []): array {
    $body = curl_exec($handle = curlHandle($url, $options));

    return [$body, curl_errno($handle), curl_getinfo($handle, CURLINFO_RESPONSE_CODE)];
};
showParity([
    'redirect' => fn () => $transfer($server->url('/redirect/echo/there'), [CURLOPT_FOLLOWLOCATION => true, CURLOPT_HEADER => true]),
    'a large POST' => fn () => md5($transfer($server->url('/echo/'), [CURLOPT_POSTFIELDS => str_repeat('x', 2_000_000)])[0]),
    '500' => fn () => $transfer($server->url('/status/500'), [CURLOPT_FAILONERROR => true]),
    'times out' => fn () => $transfer($server->url('/stall/never/x'), [CURLOPT_TIMEOUT_MS => 30, CURLOPT_NOSIGNAL => true]),
    'truncated' => fn () => $transfer($server->url('/truncate/abcdef')),
    'reset' => fn () => $transfer($server->url('/reset')),
    'refused' => fn () => $transfer('http://127.0.0.1:' . refusingPort()),
    'untrusted certificate' => fn () => $transfer($server->secureUrl('/echo/x')),
    'into a file' => function () use ($server) {
        curl_setopt($handle = curl_init($server->url('/delay/5/saved')), CURLOPT_FILE, $file = tmpfile());

        return [curl_exec($handle), rewind($file), fgets($file)];
    },
    'keeps its connection' => function () use ($server) {
        $handle = curlHandle($server->url('/echo/x'));

        return [curl_exec($handle), curl_exec($handle), curl_getinfo($handle, CURLINFO_NUM_CONNECTS)];
    },
    'select with nothing to do' => fn () => curl_multi_select(curl_multi_init(), 0.01),
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
curl_exec: overlap cancel deadline share queue
curl_exec, in the body: overlap cancel deadline share queue
curl_exec, HTTPS: overlap cancel deadline share queue
curl_multi_select: overlap cancel deadline
same as in plain PHP: 11 of 11
