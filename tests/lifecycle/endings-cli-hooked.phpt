--TEST--
Every ending of a process, with tasks parked in sleeps, streams, curl and processes
--EXTENSIONS--
pcntl
posix
curl
openssl
sockets
--FILE--
<?php
require __DIR__ . '/endings.inc';

showCliEndings('hooked');
?>
--EXPECT_EXTERNAL--
endings-cli.expected
