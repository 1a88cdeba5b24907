--TEST--
Every ending of a process, with tasks parked in PostgreSQL calls
--EXTENSIONS--
pcntl
posix
pgsql
pdo_pgsql
--FILE--
<?php
require __DIR__ . '/endings.inc';

showCliEndings('pgsql');
?>
--EXPECT_EXTERNAL--
endings-cli.expected
