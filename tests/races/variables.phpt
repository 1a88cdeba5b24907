--TEST--
Variables are watched however they are reached
--INI--
fiber_scheduler.races=1
--FILE--
<?php require __DIR__ . '/variables.inc'; ?>
--EXPECT_EXTERNAL--
variables.txt
