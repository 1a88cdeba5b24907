--TEST--
A Memcached call that is cancelled while it connects or looks up a name does not give the server up
--EXTENSIONS--
memcached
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

passthru(NameServer::isolate(escapeshellarg(PHP_BINARY) . ' ' . getenv('TEST_PHP_EXTRA_ARGS') . ' ' . escapeshellarg(__DIR__ . '/memcached-connects.inc')));
?>
--EXPECT--
lookup: throws CancelledError, true
connect: throws CancelledError, true
