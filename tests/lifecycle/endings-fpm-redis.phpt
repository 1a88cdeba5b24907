--TEST--
Every ending of an FPM request, with tasks parked in Redis calls
--EXTENSIONS--
redis
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/endings.inc';

showFpmEndings('redis');
?>
--EXPECT_EXTERNAL--
endings-fpm.expected
