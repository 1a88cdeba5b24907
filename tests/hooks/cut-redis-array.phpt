--TEST--
RedisArray survives a cancellation at any byte, also of the commands that it adds for its index
--EXTENSIONS--
redis
--FILE--
<?php
require __DIR__ . '/support/cuts.php';

$key = uniqueName();
$talk = fn (array $options) => function (int $port, string $token, stdClass $kept) use ($options, $key) {
    $hosts = ["127.0.0.1:{$port}", '127.0.0.1:' . databasePort('redis')];
    $array = $kept->array = new RedisArray($hosts, $options + ['distributor' => fn (string $key) => (int) str_ends_with($key, 'far')]);
    $array->set($key, $token);
    $array->mset(["{$key}:near" => 1, "{$key}:far" => 2]);
    $array->mget(["{$key}:near", "{$key}:far"]);
    $array->del("{$key}:near", "{$key}:far");
    $array->ping();
    $cursor = null;
    $array->hScan('none', $cursor);
    $array->multi($hosts[0])->get($key)->exec();

    return $array->get($key);
};
$reuse = function (string $token, stdClass $kept) use ($key) {
    $pairs = ["{$key}:near" => $token, "{$key}:far" => $token];

    return $kept->array->mset($pairs) && $kept->array->mget(array_keys($pairs)) === [$token, $token];
};

showCuts('plain', databasePort('redis'), $talk([]), $reuse);
showCuts('with an index', databasePort('redis'), $talk(['index' => true, 'lazy_connect' => true]), $reuse);
?>
--EXPECT--
plain: ["cut, then whole"]
with an index: ["cut, then whole"]
