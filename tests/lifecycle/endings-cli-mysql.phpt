--TEST--
Every ending of a process, with tasks parked in MySQL calls
--EXTENSIONS--
pcntl
posix
mysqli
pdo_mysql
--FILE--
<?php
require __DIR__ . '/endings.inc';

showCliEndings('mysql');
?>
--EXPECT_EXTERNAL--
endings-cli.expected
