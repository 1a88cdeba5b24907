--TEST--
Every ending of an FPM request, with tasks parked in MySQL calls
--EXTENSIONS--
mysqli
pdo_mysql
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/endings.inc';

showFpmEndings('mysql');
?>
--EXPECT_EXTERNAL--
endings-fpm.expected
