--TEST--
A socket that is only written to outlives a cancellation of its writer
--FILE--
<?php
require __DIR__ . '/../support/core.php';

foreach (['tcp' => STREAM_SERVER_BIND | STREAM_SERVER_LISTEN, 'udp' => STREAM_SERVER_BIND] as $transport => $flags) {
    $server = stream_socket_server("{$transport}://127.0.0.1:0", flags: $flags);
    $log = pfsockopen("{$transport}://" . stream_socket_get_name($server, false));
    $write = fn () => feof($log) ? 'closed' : @fwrite($log, 'line');
    attempt($transport, fn () => (new Scheduler())->timeout(0.01, fn () => [$write(), sleep(600)]));
    show('afterwards', [$write(), $write()]);
}
?>
--EXPECT--
tcp: throws TimeoutException
afterwards: [4, 4]
udp: throws TimeoutException
afterwards: [4, 4]
