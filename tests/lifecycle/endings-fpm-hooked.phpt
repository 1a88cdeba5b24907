--TEST--
Every ending of an FPM request, with tasks parked in sleeps, streams, curl and processes
--EXTENSIONS--
curl
openssl
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/endings.inc';

showFpmEndings('hooked');
?>
--EXPECT_EXTERNAL--
endings-fpm.expected
