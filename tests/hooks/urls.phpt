--TEST--
Functions that open an http(s):// URL park only their task
--EXTENSIONS--
openssl
pcntl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
stream_context_set_default(['ssl' => ['cafile' => $server->certificate]]);
$fetching = fn (Closure $fetch, string $route = 'stall', string $url = 'url') => new BlockingCall(
    latch: fn () => new ServerLatch($server),
    call: fn ($client, ServerLatch $latch, string $token) => $fetch($server->$url($latch->path($token, $route)), $token),
);
$contents = fn (string $url) => file_get_contents($url);
$calls = [
    'file_get_contents' => $fetching($contents),
    'file_get_contents, in the body' => $fetching($contents, 'stall-midway'),
    'file_get_contents, HTTPS' => $fetching($contents, url: 'secureUrl'),
    'file_get_contents, redirected' => $fetching(fn (string $url) => file_get_contents(str_replace('/stall', '/redirect/stall', $url))),
    'fopen' => $fetching(fn (string $url) => stream_get_contents(fopen($url, 'r')), 'stall-midway'),
    'file' => $fetching(fn (string $url) => file($url)[0]),
    'readfile' => $fetching(function (string $url) {
        ob_start();
        try {
            readfile($url);

            return ob_get_contents();
        } finally {
            ob_end_clean();
        }
    }),
    'copy' => $fetching(fn (string $url) => copy($url, $path = temporaryFile()) ? file_get_contents($path) : false),
    'get_headers' => $fetching(fn (string $url, string $token) => str_contains(get_headers($url)[0], '200') ? $token : false),
    'SplFileObject' => $fetching(fn (string $url) => (new SplFileObject($url))->fgets(), 'stall-midway'),
    'php://filter' => $fetching(fn (string $url) => str_rot13(file_get_contents("php://filter/read=string.rot13/resource={$url}"))),
];
showEndings($calls);
showContract($calls);

$impatient = stream_context_create(['http' => ['timeout' => 0.02]]);
showParity([
    '404' => fn () => $contents($server->url('/status/404')),
    'headers' => fn () => stream_get_meta_data(fopen($server->url('/redirect/echo/x'), 'r'))['wrapper_data'],
    'a large POST' => fn () => md5(file_get_contents($server->secureUrl('/echo/'), context: $server->context([
        'http' => ['method' => 'POST', 'header' => 'Content-Type: text/plain', 'content' => str_repeat('x', 500_000)],
    ]))),
    'times out' => fn () => file_get_contents($server->url('/stall/never/x'), context: $impatient),
    'truncated' => fn () => $contents($server->url('/truncate/abcdef')),
    'reset' => fn () => $contents($server->url('/reset')),
    'refused' => fn () => $contents('http://127.0.0.1:' . refusingPort()),
    'a constructor that throws' => fn () => new SplFileObject($server->url('/status/500')),
]);

section('tasks that fail at once each get their own reason');
$scheduler = new Scheduler();
show('reasons', $scheduler->all(array_map(fn (int $status) => function () use ($server, $status) {
    @file_get_contents($server->url("/status/{$status}"));

    return strstr(rtrim(error_get_last()['message']), 'HTTP/1.1');
}, [403, 404, 500])));
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
file_get_contents: overlap cancel deadline
file_get_contents, in the body: overlap cancel deadline
file_get_contents, HTTPS: overlap cancel deadline
file_get_contents, redirected: overlap cancel deadline
fopen: overlap cancel deadline
file: overlap cancel deadline
readfile: overlap cancel deadline
copy: overlap cancel deadline
get_headers: overlap cancel deadline
SplFileObject: overlap cancel deadline
php://filter: overlap cancel deadline
same as in plain PHP: 8 of 8
-- tasks that fail at once each get their own reason
reasons: ["HTTP/1.1 403 Status", "HTTP/1.1 404 Status", "HTTP/1.1 500 Status"]
