--TEST--
What one task does to a stream never strands or misleads another that is parked on it
--EXTENSIONS--
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$server = new LoopbackServer();
$scheduler = new Scheduler();

section('a wait between a request and its reply keeps the turn');
$stream = $server->connect();
$select = function () use ($stream) {
    [$read, $none] = [[$stream], null];
    stream_select($read, $none, $none, null);
};
foreach (['stream_select' => $select, 'waitReadable' => fn () => $scheduler->waitReadable($stream)] as $name => $wait) {
    $ask = fn (string $token, Closure $wait) => function () use ($stream, $token, $wait) {
        fwrite($stream, "/delay/5/{$token}\n");
        $wait();

        return rtrim(fgets($stream));
    };
    show($name, $scheduler->all([$ask('a', $wait), $ask('b', fn () => null), $ask('c', $wait)], PATIENCE));
}
attempt('cancelled', fn () => $scheduler->timeout(0.01, fn () => fwrite($stream, "/stall/select/stale\n") && $select()));
$server->release('select');
show('next', @exchange($stream, '/echo/fresh'));

section('feof() on TLS while another task waits to read');
foreach (['fgets' => fn () => true, 'waitReadable' => $scheduler->waitReadable(...)] as $name => $wait) {
    $stream = $server->connect('tls');
    exchange($stream, '/echo/hello');
    $reader = $scheduler->spawn(fn () => $wait($stream) ? rtrim(fgets($stream)) : null);
    letTasksPark($scheduler);
    fwrite($stream, "/echo/line\n");
    [$read, $none] = [[$stream], null];
    stream_select($read, $none, $none, (int) PATIENCE);
    show($name, [feof($stream), $reader->await(PATIENCE)]);
}

section('closing the file that a copy is waiting to fill');
$latch = new ServerLatch($server);
$file = tmpfile();
$download = fopen($server->url($latch->path('aaaaaaaaaa', 'stall-midway')), 'r');
$copy = $scheduler->spawn(fn () => stream_copy_to_stream($download, $file));
runUntilHeld($scheduler, $latch, $copy);
letTasksPark($scheduler);
show('closed', inTask(fn () => fclose($file)));
echo resultOf($copy), "\n";

section('accepting on a listener that is not blocking');
$listener = stream_socket_server('tcp://127.0.0.1:0');
stream_set_blocking($listener, false);
show('accepted', $scheduler->all([
    fn () => is_resource(stream_socket_accept($listener, PATIENCE)),
    fn () => is_resource(stream_socket_client('tcp://127.0.0.1:' . portOf($listener))),
]));
?>
--EXPECT--
-- a wait between a request and its reply keeps the turn
stream_select: ["a", "b", "c"]
waitReadable: ["a", "b", "c"]
cancelled: throws TimeoutException
next: false
-- feof() on TLS while another task waits to read
fgets: [false, "line"]
waitReadable: [false, "line"]
-- closing the file that a copy is waiting to fill
closed: true
throws ClosedException
-- accepting on a listener that is not blocking
accepted: [true, true]
