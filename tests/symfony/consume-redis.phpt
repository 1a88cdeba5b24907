--TEST--
scheduler:consume leaves the tables that messenger:consume does, with Redis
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
$runner->showComparison('redis', 'SIGTERM');
$runner->showComparison('redis', 'SIGKILL', 'cut');
?>
--EXPECT--
redis, SIGTERM, stock: right
redis, SIGTERM, ours: right
redis, SIGKILL, cut, stock: right
redis, SIGKILL, cut, ours: right
