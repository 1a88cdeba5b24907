--TEST--
Memcached survives a cancellation at any byte of any kind of reply, and the object works again on every server
--EXTENSIONS--
memcached
--FILE--
<?php
require __DIR__ . '/support/cuts.php';
require __DIR__ . '/support/memcached.php';

[$first, $second] = [ServerProcess::memcached(), ServerProcess::memcached()];
$talk = fn (array $options) => function (int $port, string $token, stdClass $kept) use ($options, $second) {
    $client = $kept->client = connectMemcached([$port, $second->port], $options);
    $keys = $kept->keys = [keyOn($client, $port, 'near'), keyOn($client, $second->port, 'far')];
    $client->setMulti(array_fill_keys($keys, [$token]));
    $client->getMulti([...$keys, 'none']);
    $client->getDelayed($keys, true);
    $client->fetchAll();
    $client->getDelayed($keys, false, fn () => null);
    $client->increment(keyOn($client, $port, 'none'));
    $client->getVersion();

    return $client->get($keys[0])[0];
};
$reuse = function (string $token, stdClass $kept) {
    $works = fn (string $key) => $kept->client->set($key, $token) && $kept->client->get($key) === $token;

    return array_map($works, $kept->keys) === [true, true];
};

showCuts('text', $first->port, $talk([]), $reuse);
showCuts('binary', $first->port, $talk(BINARY_PROTOCOL), $reuse);
showCuts('no block', $first->port, $talk([Memcached::OPT_NO_BLOCK => true] + BINARY_PROTOCOL), $reuse, stride: 5);
?>
--EXPECT--
text: ["cut, then whole"]
binary: ["cut, then whole"]
no block: ["cut, then whole"]
