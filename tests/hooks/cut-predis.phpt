--TEST--
Predis survives a cancellation at any byte of any kind of reply, and the client works again
--EXTENSIONS--
openssl
--SKIPIF--
<?php require __DIR__ . '/../support/skip.php'; skipWithoutLibrary('Predis'); ?>
--FILE--
<?php
require __DIR__ . '/support/cuts.php';
loadLibrary('Predis');

$key = uniqueName();
$talk = fn (string $scheme) => function (int $port, string $token, stdClass $kept) use ($scheme, $key) {
    $ssl = ['verify_peer' => false, 'verify_peer_name' => false];
    $kept->redis = $redis = new Predis\Client(['scheme' => $scheme, 'port' => $port, 'database' => 2, 'ssl' => $ssl]);
    $redis->setex($key, 60, $token);
    $redis->mget([$key, 'none']);
    $redis->pipeline(fn ($pipe) => $pipe->echo('a')->echo('b'));
    $redis->transaction(fn ($queue) => $queue->echo('a')->get($key));

    return $redis->get($key);
};
// Predis connects again after the command that finds the connection closed.
$reuse = fn (string $token, stdClass $kept) => givesTokenOrFails($token, fn () => $kept->redis->echo($token))
    && $kept->redis->echo($token) === $token
    && str_contains($kept->redis->executeRaw(['CLIENT', 'INFO']), ' db=2 ');

showCuts('plain', databasePort('redis'), $talk('tcp'), $reuse);
showCuts('TLS', secureDatabasePort('redis'), $talk('tls'), $reuse, stride: 7);
?>
--EXPECT--
plain: ["cut, then whole"]
TLS: ["cut, then whole"]
