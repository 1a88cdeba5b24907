--TEST--
Every ending of an FPM request, with tasks parked in each wait of the API
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/endings.inc';

showFpmEndings('api');
?>
--EXPECT_EXTERNAL--
endings-fpm.expected
