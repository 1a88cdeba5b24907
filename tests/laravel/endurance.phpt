--TEST--
Laravel: a page under FPM is right and does not grow, wherever deadlines cut it (MySQL, PostgreSQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; skipWithoutFpm(); ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

require __DIR__ . '/../support/page/PageRunner.php';

$runner = new PageRunner($page = require __DIR__ . '/page.php');
$runner->showEndurance(package: true);
$runner->showEndurance(package: false);
?>
--EXPECT--
with the package: right, flat
without the package: right, flat
