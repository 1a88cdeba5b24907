--TEST--
Eight tasks that are the first to use a Predis client over TLS connect once
--EXTENSIONS--
openssl
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutLibrary('Predis');
?>
--INI--
error_reporting=E_ALL & ~E_DEPRECATED
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
loadLibrary('Predis');

$server = new LoopbackServer();
$client = new Predis\Client(['scheme' => 'tls', 'host' => 'localhost', 'port' => $server->port('tls'), 'ssl' => ['cafile' => $server->certificate]]);
$scheduler = new Scheduler();
$connect = fn () => get_resource_id($client->getConnection()->getResource());
$first = $scheduler->spawn($connect);
$byAddress = new Predis\Client(['scheme' => 'tls', 'port' => $server->port('tls'), 'ssl' => ['verify_peer' => false, 'verify_peer_name' => false]]);
show('by name', count(array_unique([...$scheduler->all(array_fill(0, 7, $connect), PATIENCE), $first->await()])));
$connect = fn () => get_resource_id($byAddress->getConnection()->getResource());
show('by address', count(array_unique($scheduler->all(array_fill(0, 8, $connect), PATIENCE))));
?>
--EXPECT--
by name: 1
by address: 1
