--TEST--
A Symfony page under FPM stays right with random deadlines, and has no races
--EXTENSIONS--
curl
pdo_mysql
redis
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout(...SYMFONY_PARTS);
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/../support/page/PageRunner.php';

$page = require __DIR__ . '/page.php';
$runner = new PageRunner($page);
$runner->showEndurance(package: true);
$runner->showEndurance(package: false);
unset($runner, $page);

$page = require __DIR__ . '/page.php';
$runner = new PageRunner($page, ['fiber_scheduler.races' => 1]);
$runner->showOneRequest(package: true);
$runner->showOneRequest(package: false);
?>
--EXPECT--
with the package: right, flat
without the package: right, flat
with the package: right
without the package: right
