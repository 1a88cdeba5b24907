--TEST--
Laravel: scheduler:work delivers as queue:work does on the redis queue, through SIGTERM, kills and cut connections (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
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
