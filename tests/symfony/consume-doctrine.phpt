--TEST--
scheduler:consume leaves the tables that messenger:consume does, with Doctrine
--EXTENSIONS--
pcntl
pdo_mysql
redis
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout(...WORKER_PARTS);
?>
--FILE--
<?php
require __DIR__ . '/../support/queue/QueueRunner.php';

$runner = new QueueRunner(require __DIR__ . '/queue.php');
$runner->showComparison('database', 'SIGTERM');
$runner->showComparison('database', 'SIGKILL', 'cut');
?>
--EXPECT--
database, SIGTERM, stock: right
database, SIGTERM, ours: right
database, SIGKILL, cut, stock: right
database, SIGKILL, cut, ours: right
