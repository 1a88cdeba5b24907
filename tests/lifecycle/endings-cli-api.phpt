--TEST--
Every ending of a process, with tasks parked in each wait of the API
--EXTENSIONS--
pcntl
posix
--FILE--
<?php
require __DIR__ . '/endings.inc';

showCliEndings('api');
?>
--EXPECT_EXTERNAL--
endings-cli.expected
