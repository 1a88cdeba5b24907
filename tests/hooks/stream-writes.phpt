--TEST--
Every way to write to a full stream parks only its task
--EXTENSIONS--
pcntl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$writing = fn (Closure $write) => new BlockingCall(
    latch: fn () => new LocalLatch(),
    client: fn () => socketPair(),
    call: function (array $pair, LocalLatch $latch, string $token) use ($write) {
        [$stream, $peer] = $pair;
        stream_set_blocking($stream, false);
        $unread = fillSendBuffer($stream);
        stream_set_blocking($stream, true);
        $latch->hold(fn () => stream_get_contents($peer, $unread));
        $write($stream, "{$token}\n");

        return rtrim(fgets($peer));
    },
    close: fn (array $pair) => fclose($pair[0]),
);
$calls = [
    'fwrite' => $writing(fwrite(...)),
    'fputs' => $writing(fputs(...)),
    'fprintf' => $writing(fprintf(...)),
    'vfprintf' => $writing(fn ($stream, string $line) => vfprintf($stream, '%s', [$line])),
    'fputcsv' => $writing(fn ($stream, string $line) => fputcsv($stream, [rtrim($line)], escape: '')),
    'stream_socket_sendto' => $writing(stream_socket_sendto(...)),
    'stream_copy_to_stream' => $writing(fn ($stream, string $line) => stream_copy_to_stream(fopen('data:,' . rawurlencode($line), 'r'), $stream)),
];
showEndings($calls);
showContract($calls);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
fwrite: overlap cancel deadline close
fputs: overlap cancel deadline close
fprintf: overlap cancel deadline close
vfprintf: overlap cancel deadline close
fputcsv: overlap cancel deadline close
stream_socket_sendto: overlap cancel deadline close
stream_copy_to_stream: overlap cancel deadline close
