--TEST--
Laravel: scheduler:work delivers as queue:work does on the database queue, through SIGTERM, kills and cut connections (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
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
