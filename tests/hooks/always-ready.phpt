--TEST--
A task whose source or sink is always ready lets timers fire, and obeys its deadline
--EXTENSIONS--
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/tls.php';

// Each stream is filled beforehand, and the work for each piece is slow, so the loops end long before they would park.
$work = function () {
    for ($end = hrtime(true) + 200_000; hrtime(true) < $end;);
};
$filled = function (Closure $pair) {
    [$near, $far] = $pair();
    fwrite($far, str_repeat("hi\n", 20_000));
    stream_set_blocking($near, true);

    return [$near, $far];
};
$steps = [
    'fgets on a pipe' => [fn () => [popen('exec yes hi 2>/dev/null', 'r')], fgets(...)],
    'fgets on a socket' => [fn () => $filled(tcpPair(...)), fgets(...)],
    'fgets over TLS' => [fn () => $filled(tlsPair(...)), fgets(...)],
    'socket_read' => [
        fn () => [socket_import_stream(($pair = $filled(socketPair(...)))[0]), $pair],
        fn (Socket $socket) => socket_read($socket, 1),
    ],
    'fwrite on a socket' => [fn () => $filled(tcpPair(...)), fn ($stream) => fwrite($stream, 'x')],
    'fwrite over TLS' => [fn () => $filled(tlsPair(...)), fn ($stream) => fwrite($stream, 'x')],
    'fwrite on a pipe' => [fn () => [popen('exec cat >/dev/null', 'w')], fn ($stream) => fwrite($stream, 'x')],
];
$scheduler = new Scheduler();
foreach ($steps as $name => [$open, $step]) {
    $ends = $open();
    inTask(fn () => $step($ends[0]));
    $count = 0;
    $loop = function () use ($ends, $step, $work, &$count) {
        for (; $count < 400; $count++) {
            $step($ends[0]);
            $work();
        }
    };
    $timer = function () use (&$count) {
        usleep(1000);

        return $count < 200;
    };
    $isOnTime = $scheduler->all([$timer, $loop], PATIENCE)[0];
    $count = 0;
    show($name, ['timer' => $isOnTime, 'deadline' => outcome(fn () => $scheduler->timeout(0.002, $loop)), 'early' => $count < 200]);
}

section('one long call');
attempt('copy', fn () => $scheduler->timeout(0.02, fn () => stream_copy_to_stream(popen('exec yes 2>/dev/null', 'r'), fopen('/dev/null', 'w'))));

$server = new LoopbackServer();
$pieces = 0;
$write = function ($handle, string $piece) use ($work, &$pieces) {
    $pieces++;
    array_map($work, range(1, 10));

    return strlen($piece);
};
$handle = curlHandle($server->url('/bytes/20000000'), [CURLOPT_WRITEFUNCTION => $write]);
show('curl_exec', $scheduler->all([
    fn () => curl_exec($handle),
    function () use (&$pieces) {
        for ($longest = 0; $pieces < 400; $longest = max($longest, $pieces - $before)) {
            $before = $pieces;
            usleep(100);
        }

        return $longest < 900;
    },
], PATIENCE)[1]);

section('a deadline between two writes leaves a log open');
[$log, $peer] = tcpPair();
stream_set_blocking($log, true);
attempt('writes', fn () => $scheduler->timeout(0.002, function () use ($log, $work) {
    while (fwrite($log, 'x')) {
        $work();
    }
}));
show('next', fwrite($log, 'more'));

section('plain files never give way');
$file = tmpfile();
show('parks', parks(function () use ($file, $work) {
    for ($count = 0; $count < 100; $count++) {
        fwrite($file, 'x');
        file_get_contents(__FILE__);
        $work();
    }
}));
?>
--EXPECT--
fgets on a pipe: {timer: true, deadline: "throws TimeoutException", early: true}
fgets on a socket: {timer: true, deadline: "throws TimeoutException", early: true}
fgets over TLS: {timer: true, deadline: "throws TimeoutException", early: true}
socket_read: {timer: true, deadline: "throws TimeoutException", early: true}
fwrite on a socket: {timer: true, deadline: "throws TimeoutException", early: true}
fwrite over TLS: {timer: true, deadline: "throws TimeoutException", early: true}
fwrite on a pipe: {timer: true, deadline: "throws TimeoutException", early: true}
-- one long call
copy: throws TimeoutException
curl_exec: true
-- a deadline between two writes leaves a log open
writes: throws TimeoutException
next: 4
-- plain files never give way
parks: false
