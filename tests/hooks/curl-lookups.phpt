--TEST--
A curl handle that is freed during a slow lookup does not wait for it, and spares the lookups of others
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

passthru(NameServer::isolate(escapeshellarg(PHP_BINARY) . ' ' . getenv('TEST_PHP_EXTRA_ARGS') . ' ' . escapeshellarg(__DIR__ . '/curl-lookups.inc')), $status);
show('exit status', $status);
?>
--EXPECT--
curl_exec: throws CancelledError, "x"
a multi handle is dropped: throws CancelledError, "x"
curl_multi_remove_handle: throws CancelledError, "x"
curl_multi_close: throws CancelledError, "x"
exit status: 0
