--TEST--
The proxy relays both directions, passes a half-close on, survives a dead target and drains on SIGTERM
--FILE--
<?php
require __DIR__ . '/../support/core.php';

$scheduler = new Scheduler();
$startProxy = function ($target) {
    [$process, $output] = startPhp([__DIR__ . '/../../examples/tcp-proxy.php', '127.0.0.1:0', stream_socket_get_name($target, false)]);
    $address = 'tcp://' . substr(trim(fgets($output)), strlen('Listening on '));
    return [$process, $output, fn () => nonBlocking(stream_socket_client($address))[0]];
};

$target = stream_socket_server('tcp://127.0.0.1:0');
[$process, $output, $connect] = $startProxy($target);
[$idleClient, $idleServer] = [$connect(), ...nonBlocking(stream_socket_accept($target, 60))];
[$client, $server] = [$connect(), ...nonBlocking(stream_socket_accept($target, 60))];

// The server answers only after the client's end of file.
$bytes = random_bytes(2_000_000);
$scheduler->spawn(fn () => [writeAll($scheduler, $server, strrev(readAll($scheduler, $server)) . '!'), fclose($server)]);
writeAll($scheduler, $client, $bytes);
stream_socket_shutdown($client, STREAM_SHUT_WR);
show('intact, beside an idle connection', readAll($scheduler, $client) === strrev($bytes) . '!');
echo fgets($output);

section('SIGTERM');
proc_terminate($process);
echo fgets($output);
fwrite($idleServer, 'goodbye');
fclose($idleServer);
show('an open connection goes on', readAll($scheduler, $idleClient));
fclose($idleClient);
echo stream_get_contents($output);
show('exit status', proc_close($process));

section('a target that refuses');
$notListening = stream_socket_server('tcp://127.0.0.1:0', flags: STREAM_SERVER_BIND);
[$process, $output, $connect] = $startProxy($notListening);
show('clients get', [readAll($scheduler, $connect()), readAll($scheduler, $connect())]);
proc_terminate($process);
echo stream_get_contents($output);
show('exit status', proc_close($process));
?>
--EXPECTF--
intact, beside an idle connection: true
Closed after 2000000 bytes up and 2000001 down
-- SIGTERM
Draining
an open connection goes on: "goodbye"
Closed after 0 bytes up and 7 down
exit status: 0
-- a target that refuses
clients get: ["", ""]
Dropped: cannot connect to 127.0.0.1:%d
Dropped: cannot connect to 127.0.0.1:%d
Draining
exit status: 0
