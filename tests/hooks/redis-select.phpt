--TEST--
A task that selects another Redis database shares it with its children only
--EXTENSIONS--
redis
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

$scheduler = new Scheduler();
$key = uniqueName();
$setter = connectRedis();
array_map(fn (int $number) => [$setter->select($number), $setter->set($key, "database {$number}")], [0, 1, 2]);
$connects = [
    'phpredis' => function (int $database) {
        $redis = connectRedis();
        $database && $redis->select($database);
        return $redis;
    },
    'Predis' => function (int $database) {
        ($redis = new Predis\Client(['host' => '127.0.0.1', 'port' => databasePort('redis'), 'database' => $database ?: null]))->connect();
        return $redis;
    },
];
foreach ($connects as $name => $connect) {
    echo "{$name}\n";
    $redis = $connect(0);
    $visit = fn (int $number) => function () use ($scheduler, $redis, $key, $number) {
        $redis->select($number);
        usleep(2000);
        $seen = [$redis->get($key), $scheduler->spawn(fn () => $redis->get($key))->await()];
        $redis->select(0);
        return $seen;
    };
    show('  each its own', $scheduler->all([$visit(1), fn () => [usleep(500), $redis->get($key)][1], $visit(2)]));

    $isBack = new Scheduler\Deferred();
    $other = $scheduler->spawn(fn () => [$isBack->await(), $redis->get($key)][1]);
    show('  free once it is back', inTask(fn () => [$visit(1)(), $isBack->resolve(null), $other->await()][2]));

    $connected = new Scheduler\Deferred();
    $other = $scheduler->spawn(fn () => $connected->await()->get($key));
    show('  set-up', inTask(fn () => [$connected->resolve($connect(2)), $other->await()][1]));
}
?>
--EXPECT--
phpredis
  each its own: [["database 1", "database 1"], "database 0", ["database 2", "database 2"]]
  free once it is back: "database 0"
  set-up: "database 2"
Predis
  each its own: [["database 1", "database 1"], "database 0", ["database 2", "database 2"]]
  free once it is back: "database 0"
  set-up: "database 2"
