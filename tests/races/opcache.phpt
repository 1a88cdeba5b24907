--TEST--
With opcache on, the finder sees the same, and turns the JIT off without a warning
--EXTENSIONS--
opcache
--INI--
fiber_scheduler.races=1
opcache.enable_cli=1
opcache.file_update_protection=0
opcache.protect_memory=1
opcache.jit=tracing
opcache.jit_buffer_size=16M
--FILE--
<?php
require __DIR__ . '/variables.inc';

opcache_is_script_cached(__DIR__ . '/variables.inc') || print "not cached\n";
(opcache_get_status()['jit']['on'] ?? false) && print "the JIT is on\n";
?>
--EXPECT_EXTERNAL--
variables.txt
