--TEST--
With phpredis's pool off, cutting one object's call leaves no other with a freed stream
--EXTENSIONS--
redis
--INI--
redis.pconnect.pooling_enabled=0
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

[$cut, $twin] = [new Redis(), new Redis()];
array_map(fn (Redis $redis) => $redis->pconnect('127.0.0.1', databasePort('redis')), [$cut, $twin]);
$twin->set($key = uniqueName(), 'value');
attempt('cut', fn () => (new Scheduler())->timeout(0.05, fn () => $cut->blPop([uniqueName()], 0)));
show('then', [$twin->get($key), $cut->get($key)]);
?>
--EXPECT--
cut: throws TimeoutException
then: ["value", "value"]
