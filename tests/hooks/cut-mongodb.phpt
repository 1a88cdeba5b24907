--TEST--
ext-mongodb survives a cancellation at any byte of a scan, a login or a reply, and its client works again at once
--EXTENSIONS--
mongodb
openssl
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutHeavyServer('mongodb');
?>
--FILE--
<?php
require __DIR__ . '/support/cuts.php';
require __DIR__ . '/support/mongodb.php';

$talk = fn (array $options) => function (int $port, string $token, stdClass $kept) use ($options) {
    $kept->manager = $manager = connectMongodb($port, $options);
    $manager->executeBulkWrite('test.cuts', bulkOf(['token' => $token]));
    $manager->executeQuery('test.cuts', new MongoDB\Driver\Query(['token' => $token], ['limit' => 1]))->toArray();
    // Freeing it would block, and the proxy is in this process.
    $kept->cursor = mongodbValues($manager, ['first', $token]);

    return $kept->cursor->toArray()[1]->value;
};
$reuse = function (string $token, stdClass $kept) {
    static $all = [];
    $all[] = $kept;

    return mongodbEcho($kept->manager, $token) === $token;
};

// Each run leaves a connection open, so not every byte is tried.
showCuts('plain', databasePort('mongodb'), $talk([]), $reuse, stride: 29);
showCuts('with a login', databasePort('mongodb'), $talk(['username' => 'test', 'password' => 'test']), $reuse, stride: 61);
showCuts('TLS', secureDatabasePort('mongodb'), $talk(['tls' => true, 'tlsInsecure' => true]), $reuse, stride: 97);
?>
--EXPECT--
plain: ["cut, then whole"]
with a login: ["cut, then whole"]
TLS: ["cut, then whole"]
