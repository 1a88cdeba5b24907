--TEST--
A curl callback may wait, and use its own handle
--EXTENSIONS--
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();
$actions = [
    'curl_getinfo' => fn (CurlHandle $handle) => curl_getinfo($handle, CURLINFO_RESPONSE_CODE),
    'Scheduler::sleep' => fn () => $scheduler->sleep(0.001),
    'usleep' => fn () => usleep(1000),
    'another transfer' => fn () => curl_exec(curlHandle($server->url('/echo/inner'))),
    'a stream' => fn () => exchange($server->connect(), '/echo/inner'),
    'child tasks' => fn () => $scheduler->all([fn () => usleep(1000)]),
    'collects cycles' => fn () => gc_collect_cycles(),
];
$download = function (string $path, Closure $action) use ($server): array {
    $received = '';
    $succeeded = curl_exec(curlHandle($server->url($path), [
        CURLOPT_HEADERFUNCTION => function (CurlHandle $handle, string $line) use ($action) {
            $action($handle);

            return strlen($line);
        },
        CURLOPT_WRITEFUNCTION => function (CurlHandle $handle, string $bytes) use ($action, &$received) {
            $action($handle);
            $received .= $bytes;

            return strlen($bytes);
        },
    ]));

    return [$succeeded, $received];
};
foreach ($actions as $name => $action) {
    $barrier = '/barrier/' . uniqueName() . '/2';
    show($name, $scheduler->all([fn () => $download("{$barrier}/a", $action), fn () => $download("{$barrier}/b", $action)], PATIENCE));
}

section('a callback that does not return');
attempt('throws', fn () => inTask(fn () => $download('/echo/x', fn () => throw new Failure('in a callback'))));
attempt('deadline in a wait', fn () => $scheduler->timeout(0.05, fn () => $download('/echo/x', fn () => $scheduler->sleep(3600))));
attempt('deadline in a hooked call', fn () => $scheduler->timeout(0.05, fn () => $download('/echo/x', fn () => sleep(3600))));
show('afterwards', inTask(fn () => $download('/echo/fine', fn () => null)));
?>
--EXPECT--
curl_getinfo: [[true, "a"], [true, "b"]]
Scheduler::sleep: [[true, "a"], [true, "b"]]
usleep: [[true, "a"], [true, "b"]]
another transfer: [[true, "a"], [true, "b"]]
a stream: [[true, "a"], [true, "b"]]
child tasks: [[true, "a"], [true, "b"]]
collects cycles: [[true, "a"], [true, "b"]]
-- a callback that does not return
throws: throws Failure(in a callback)
deadline in a wait: throws TimeoutException
deadline in a hooked call: throws TimeoutException
afterwards: [true, "fine"]
