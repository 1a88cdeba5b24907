--TEST--
Name lookups park only their task
--EXTENSIONS--
curl
openssl
pcntl
posix
sockets
--SKIPIF--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/support/NameServer.php';
exec(NameServer::isolate('true'), $output, $status);
if ($status !== 0) {
    exit('skip cannot give a process its own network and resolver: ' . implode(' ', $output));
}
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/support/NameServer.php';

passthru(NameServer::isolate(escapeshellarg(PHP_BINARY) . ' ' . getenv('TEST_PHP_EXTRA_ARGS') . ' ' . escapeshellarg(__DIR__ . '/name-lookups.inc')), $status);
show('exit status', $status);
?>
--EXPECT--
gethostbyname: throws CancelledError, true, true
gethostbynamel: throws CancelledError, true, true
stream_socket_client: throws CancelledError, true, true
file_get_contents: throws CancelledError, true, true
socket_connect: throws CancelledError, true, true
socket_addrinfo_lookup: throws CancelledError, true, true
curl_exec: throws CancelledError, true, true
-- a name that does not exist
gethostbyname: "missing.test"
gethostbynamel: false
stream_socket_client: complete
-- a burst of lookups
fewer threads than lookups: true
answers: {"127.0.0.1": 200}
-- a forked child has threads of its own
child: "127.0.0.1"
parent: "127.0.0.1"
-- exit() during a lookup
exit status: 3
