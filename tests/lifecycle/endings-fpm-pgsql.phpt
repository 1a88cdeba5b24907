--TEST--
Every ending of an FPM request, with tasks parked in PostgreSQL calls
--EXTENSIONS--
pgsql
pdo_pgsql
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/endings.inc';

showFpmEndings('pgsql');
?>
--EXPECT_EXTERNAL--
endings-fpm.expected
