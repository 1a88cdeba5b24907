--TEST--
Messages and replies in several parts stay whole, and a writer that a reader holds up is logged
--EXTENSIONS--
openssl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/tls.php';

$scheduler = new Scheduler();
$select = function ($stream, bool $forWriting = false) {
    [$some, $none] = [[$stream], null];
    $forWriting ? stream_select($none, $some, $none, null) : stream_select($some, $none, $none, null);
};
$send = function ($stream, string $bytes) use ($select) {
    for (; $bytes !== ''; $bytes = substr($bytes, fwrite($stream, substr($bytes, 0, 65_536)))) {
        $select($stream, forWriting: true);
    }
};
$receive = function ($stream, int $length) use ($select) {
    for ($bytes = ''; strlen($bytes) < $length; $bytes .= fread($stream, $length - strlen($bytes))) {
        $select($stream);
    }

    return $bytes;
};
$connect = function (Closure $pair, bool $isBlocking): array {
    [$client, $peer] = $pair();
    stream_set_blocking($client, $isBlocking);
    stream_set_blocking($peer, true);

    return [$client, $peer];
};
$names = ['a', 'b', 'c', 'd'];
$each = fn (Closure $job) => array_map(fn (string $name) => fn () => $job($name), $names);
ini_set('error_log', '/dev/null');

foreach (['blocking' => true, 'not blocking' => false] as $mode => $isBlocking) {
    section($mode);
    foreach (['TCP' => tcpPair(...), 'TLS' => tlsPair(...)] as $kind => $pair) {
        [$client, $peer] = $connect($pair, $isBlocking);
        $server = $scheduler->spawn(function () use ($peer, $names) {
            foreach ($names as $_) {
                foreach (str_split(stream_get_contents($peer, 4)) as $byte) {
                    usleep(1000);
                    fwrite($peer, $byte);
                }
            }
        });
        show("replies in parts, {$kind}", $scheduler->all($each(function (string $name) use ($client, $send, $receive) {
            $send($client, "<{$name}");
            $send($client, "{$name}>");

            return $receive($client, 4);
        }), PATIENCE));
        $server->await(PATIENCE);
    }
    foreach (['connected' => [tcpPair(...), 3_000_000], 'paired' => [socketPair(...), 400_000]] as $kind => [$pair, $size]) {
        [$client, $peer] = $connect($pair, $isBlocking);
        $reader = $scheduler->spawn(fn () => array_map(fn () => count_chars(stream_get_contents($peer, $size), 3), $names));
        $scheduler->all($each(fn (string $name) => $send($client, str_repeat($name, $size))), PATIENCE);
        $messages = $reader->await(PATIENCE);
        sort($messages);
        show("long messages, {$kind}", $messages);
    }
}

section('a reader that shook hands itself');
$readers = [
    'fgets' => [true, fn ($stream) => fgets($stream)],
    'yield(), then fgets' => [true, fn ($stream) => [$scheduler->yield(), fgets($stream)][1]],
    'stream_select' => [true, fn ($stream) => $receive($stream, 5)],
    'not blocking' => [false, fn ($stream) => $receive($stream, 5)],
    'not blocking, with yield()' => [false, fn ($stream) => [$scheduler->yield(), $receive($stream, 5)][1]],
];
foreach ($readers as $name => [$isBlocking, $read]) {
    [$client, $peer] = $connect(tlsPair(...), $isBlocking);
    ini_set('error_log', $log = temporaryFile());
    $reader = $scheduler->spawn(function () use ($client, $receive, $read) {
        fwrite($client, "hello\n");
        $receive($client, 3);

        return $read($client);
    }, name: 'reader');
    inTask(fn () => fgets($peer) && fwrite($peer, "ok\n"));
    $scheduler->sleep(0.01);
    $writers = array_map(fn () => $scheduler->spawn(fn () => fwrite($client, "news\n")), $names);
    runUntil($scheduler, 'a write or a complaint', fn () => $writers[3]->isDone() || file_get_contents($log) !== '');
    letTasksPark($scheduler);
    letTasksPark($scheduler);
    $hasWritten = $writers[3]->isDone();
    fwrite($peer, "push\n");
    $scheduler->run(PATIENCE);
    $lines = preg_grep('/because task "reader" .* yield\(\)/', file($log));
    show($name, ['written meanwhile' => $hasWritten, 'lines' => count($lines), 'read' => $reader->await()]);
}

section('a long queue that moves is not logged');
$server = new LoopbackServer();
$stream = $server->connect();
$ask = fn (int $number) => fn () => exchange($stream, "/delay/10/{$number}");
show('log', logOf(fn () => show('in order', $scheduler->all(array_map($ask, range(1, 70)), PATIENCE) == range(1, 70))));
?>
--EXPECT--
-- blocking
replies in parts, TCP: ["<aa>", "<bb>", "<cc>", "<dd>"]
replies in parts, TLS: ["<aa>", "<bb>", "<cc>", "<dd>"]
long messages, connected: ["a", "b", "c", "d"]
long messages, paired: ["a", "b", "c", "d"]
-- not blocking
replies in parts, TCP: ["<aa>", "<bb>", "<cc>", "<dd>"]
replies in parts, TLS: ["<aa>", "<bb>", "<cc>", "<dd>"]
long messages, connected: ["a", "b", "c", "d"]
long messages, paired: ["a", "b", "c", "d"]
-- a reader that shook hands itself
fgets: {written meanwhile: false, lines: 1, read: "push\n"}
yield(), then fgets: {written meanwhile: true, lines: 0, read: "push\n"}
stream_select: {written meanwhile: true, lines: 1, read: "push\n"}
not blocking: {written meanwhile: true, lines: 1, read: "push\n"}
not blocking, with yield(): {written meanwhile: true, lines: 0, read: "push\n"}
-- a long queue that moves is not logged
in order: true
log: ""
