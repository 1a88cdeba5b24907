--TEST--
After a library that is not patched closes a watched descriptor, the next user of its number is woken
--EXTENSIONS--
ffi
openssl
--FILE--
<?php
require __DIR__ . '/support/platform.php';

$libc = FFI::cdef('int close(int); int dup2(int, int); int socketpair(int, int, int, int[2]); long write(int, const char *, size_t);');
$server = new LoopbackServer();
$scheduler = new Scheduler();
// The poller takes its descriptors now, and not the numbers that are freed below.
inTask(fn () => file_get_contents($server->url('/delay/1/x')));

section('PHP opens the next');
$ask = fn ($socket) => inTask(function () use ($socket) {
    fwrite($socket, "/delay/10/answer\n");

    return rtrim(fgets($socket));
});
[$first, $number] = withDescriptor(fn () => stream_socket_client($server->address()));
show('first', $ask($first));
$libc->close($number);
[$second, $next] = withDescriptor(fn () => stream_socket_client($server->address()));
show('same number', $next === $number);
show('second', $ask($second));

section('the library opens the next too, as c-ares does inside libcurl');
$ends = $libc->new('int[2]');
$libc->socketpair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0, $ends);
[$polled, $number] = withDescriptor(fn () => fopen("php://fd/{$ends[0]}", 'r+'));
foreach ([1, 2, 3] as $round) {
    $libc->socketpair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0, $ends);
    $libc->dup2($ends[0], $number);
    $libc->close($ends[0]);
    show("round {$round}", $scheduler->all([fn () => fread($polled, 1), fn () => $libc->write($ends[1], 'x', 1)], timeout: 10.0));
}
?>
--EXPECT--
-- PHP opens the next
first: "answer"
same number: true
second: "answer"
-- the library opens the next too, as c-ares does inside libcurl
round 1: ["x", 1]
round 2: ["x", 1]
round 3: ["x", 1]
