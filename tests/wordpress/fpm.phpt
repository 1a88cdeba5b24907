--TEST--
WordPress on MariaDB under FPM: a page that deadlines cut at random stays right, and gives the race finder nothing
--SKIPIF--
<?php
require __DIR__ . '/wordpress.inc';
require __DIR__ . '/../support/skip.php';
skipWithoutWordPress();
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/../support/page/PageRunner.php';

$runner = new PageRunner($page = require __DIR__ . '/page.php');
$runner->showEndurance(package: false);
$runner->showEndurance(package: true);

$runner = new PageRunner($page, ['fiber_scheduler.races' => 1]);
$runner->showOneRequest(package: false);
$runner->showOneRequest(package: true);
?>
--EXPECT--
without the package: right, flat
with the package: right, flat
without the package: right
with the package: right
