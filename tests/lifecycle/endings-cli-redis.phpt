--TEST--
Every ending of a process, with tasks parked in Redis calls
--EXTENSIONS--
pcntl
posix
redis
--FILE--
<?php
require __DIR__ . '/endings.inc';

showCliEndings('redis');
?>
--EXPECT_EXTERNAL--
endings-cli.expected
