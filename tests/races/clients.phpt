--TEST--
Clients that tasks may share are quiet
--EXTENSIONS--
curl
--SKIPIF--
<?php require __DIR__ . '/../support/skip.php'; array_map(skipWithoutLibrary(...), ['GuzzleHttp', 'Predis']); ?>
--INI--
fiber_scheduler.races=1
--FILE--
<?php
require __DIR__ . '/races.inc';
require __DIR__ . '/../support/libraries.php';
require __DIR__ . '/../support/databases.php';
require __DIR__ . '/../support/LoopbackServer.php';
array_map(loadLibrary(...), ['GuzzleHttp', 'Predis']);

$server = new LoopbackServer();
$http = new GuzzleHttp\Client();
check('Guzzle', fn () => [$http->get($server->url('/delay/5/x')), $http->get($server->url('/delay/5/x'))]);
check('promises', fn () => GuzzleHttp\Promise\Utils::unwrap([$http->getAsync($server->url('/delay/5/x')), $http->getAsync($server->url('/delay/5/x'))->then(fn () => pause())]));
$redis = new Predis\Client(['host' => '127.0.0.1', 'port' => databasePort('redis')]);
check('Predis', fn ($me) => [$redis->set($key = uniqueName(), $me), $redis->get($key), $redis->pipeline(fn ($pipe) => $pipe->get($key))]);
?>
--EXPECT--
Guzzle: quiet
promises: quiet
Predis: quiet
