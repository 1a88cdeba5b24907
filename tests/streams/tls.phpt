--TEST--
Bytes in OpenSSL's buffer count as readable
--EXTENSIONS--
openssl
--FILE--
<?php
require __DIR__ . '/../support/tls.php';

$scheduler = new Scheduler();
$bytes = random_bytes(16_384);
foreach (['buffered by PHP' => 8192, 'not buffered by PHP' => 0] as $name => $buffer) {
    [$client, $server] = tlsPair();
    stream_set_read_buffer($client, $buffer);
    $reader = $scheduler->spawn(function () use ($scheduler, $client, $bytes) {
        for ($received = ''; strlen($received) < strlen($bytes); $received .= fread($client, 100)) {
            $scheduler->waitReadable($client);
        }
        return [$received === $bytes, $scheduler->waitReadable($client, 0.001)];
    });
    letTasksPark($scheduler);
    writeAll($scheduler, $server, $bytes);
    show($name, $reader->await());
}

section('more than the socket holds, and then the end');
$bytes = random_bytes(1 << 20);
$reader = $scheduler->spawn(fn () => readAll($scheduler, $server));
writeAll($scheduler, $client, $bytes);
fclose($client);
show('intact', $reader->await() === $bytes);

section('closing');
[$client, $server] = tlsPair();
$reader = $scheduler->spawn(fn () => readAll($scheduler, $server));
letTasksPark($scheduler);
fclose($server);
attempt('reader', $reader->await(...));
?>
--EXPECT--
buffered by PHP: [true, false]
not buffered by PHP: [true, false]
-- more than the socket holds, and then the end
intact: true
-- closing
reader: throws ClosedException
