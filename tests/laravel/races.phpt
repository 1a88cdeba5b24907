--TEST--
Laravel: an ordinary page gives the race finder nothing to report (MySQL, PostgreSQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; skipWithoutFpm(); ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

require __DIR__ . '/../support/page/PageRunner.php';

$runner = new PageRunner($page = require __DIR__ . '/page.php', ['fiber_scheduler.races' => 1]);
$runner->showOneRequest(package: true);
$runner->showOneRequest(package: false);
?>
--EXPECT--
with the package: right
without the package: right
