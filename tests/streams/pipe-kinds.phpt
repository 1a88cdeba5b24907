--TEST--
pipe() copies every byte between any two kinds of stream
--EXTENSIONS--
openssl
posix
--FILE--
<?php
require __DIR__ . '/../support/tls.php';

// Each kind gives a stream to read and one to write.
$kinds = [
    'unix' => socketPair(...),
    'tcp' => tcpPair(...),
    'fifo' => fifoPair(...),
    'tls' => tlsPair(...),
    'filtered' => function () {
        $pair = socketPair();
        stream_filter_append($pair[0], 'string.rot13', STREAM_FILTER_READ);
        stream_filter_append($pair[1], 'string.rot13', STREAM_FILTER_WRITE);
        return $pair;
    },
];
$scheduler = new Scheduler();
$bytes = random_bytes(300_000);
foreach ($kinds as $name => $source) {
    show("from $name", array_map(function ($sink) use ($scheduler, $source, $bytes) {
        [[$from, $feed], [$drain, $to]] = [$source(), $sink()];
        [, $copied, $received] = $scheduler->all([
            fn () => [writeAll($scheduler, $feed, $bytes), fclose($feed)],
            fn () => $scheduler->pipe($from, $to),
            fn () => readAll($scheduler, $drain, strlen($bytes)),
        ]);
        return $copied === strlen($bytes) && $received === $bytes;
    }, $kinds));
}
?>
--EXPECT--
from unix: {unix: true, tcp: true, fifo: true, tls: true, filtered: true}
from tcp: {unix: true, tcp: true, fifo: true, tls: true, filtered: true}
from fifo: {unix: true, tcp: true, fifo: true, tls: true, filtered: true}
from tls: {unix: true, tcp: true, fifo: true, tls: true, filtered: true}
from filtered: {unix: true, tcp: true, fifo: true, tls: true, filtered: true}
