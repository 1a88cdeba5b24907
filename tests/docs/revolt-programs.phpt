--TEST--
Every whole program in the docs that uses Revolt runs cleanly, and prints what the docs say
--SKIPIF--
<?php require __DIR__ . '/../revolt/revolt.inc'; skipWithoutRevolt();
--FILE--
<?php
require __DIR__ . '/docs.inc';

checkPrograms(needsRevolt(...));
--EXPECT--
found programs: true
