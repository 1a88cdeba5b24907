--TEST--
ext-mongodb parks only its task
--EXTENSIONS--
mongodb
pcntl
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutHeavyServer('mongodb');
?>
--FILE--
<?php
require __DIR__ . '/support/mongodb.php';

use MongoDB\Driver\{Command, Manager, Query};

$sending = fn (Closure $send, ?Closure $client = null) => new BlockingCall(
    latch: fn () => new ProxyLatch('mongodb'),
    client: $client ?? fn (ProxyLatch $latch) => connectMongodb($latch->port),
    call: fn (mixed $client, ProxyLatch $latch, string $token) => ProxyLatch::tokenIn($send($client, $latch->mark($token), $latch)),
    shared: true,
);
$calls = [
    'a command' => $sending(mongodbEcho(...)),
    'equal Managers' => $sending(
        fn (string $name, string $mark, ProxyLatch $latch) => mongodbEcho(connectMongodb($latch->port, ['appname' => $name]), $mark),
        uniqueName(...),
    ),
    'foreach' => $sending(function (Manager $manager, string $mark) {
        foreach (mongodbValues($manager, ['first', $mark, 'never read']) as $index => $document) {
            if ($index === 1) {
                return $document->value;
            }
        }
    }),
    'toArray' => $sending(fn (Manager $manager, string $mark) => mongodbValues($manager, ['first', $mark])->toArray()[1]->value),
    'iterator_to_array' => $sending(
        fn (Manager $manager, string $mark) => iterator_to_array(mongodbValues($manager, ['first', $mark]))[1]->value,
        fn (ProxyLatch $latch) => connectMongodb($latch->port, driver: ['disableClientPersistence' => true]),
    ),
    'a write' => $sending(function (Manager $manager, string $mark) {
        $bulk = new MongoDB\Driver\BulkWrite();
        $bulk->update(['_id' => $mark . ':' . uniqueName()], ['$set' => ['a' => 1]], ['upsert' => true]);

        return $manager->selectServer()->executeBulkWrite('test.marks', $bulk)->getUpsertedIds()[0];
    }),
];
showEndings($calls);
showContract($calls);

$manager = connectMongodb();
$name = 'test.' . uniqueName();
$manager->executeBulkWrite($name, bulkOf(['_id' => 1, 'text' => str_repeat('x', 2_000_000)]));
$refusing = refusingPort();
showParity([
    'a large document' => fn () => strlen($manager->executeQuery($name, new Query([]))->toArray()[0]->text),
    'a large write' => fn () => $manager->executeBulkWrite("{$name}_2", bulkOf(['text' => str_repeat('x', 6_000_000)]))->getInsertedCount(),
    'a duplicate' => fn () => $manager->executeBulkWrite($name, bulkOf(['_id' => 1])),
    'an unknown command' => fn () => $manager->executeCommand('test', new Command(['nonsense' => 1])),
    'a wrong password' => fn () => mongodbEcho(connectMongodb(options: ['username' => 'test', 'password' => 'wrong']), 'a'),
    'a login' => fn () => mongodbEcho(connectMongodb(options: ['username' => 'test', 'password' => 'test']), 'a'),
    'refused' => fn () => mongodbEcho(connectMongodb($refusing), 'a'),
    'a name' => fn () => mongodbEcho(new Manager('mongodb://localhost:' . databasePort('mongodb'), ['appname' => uniqueName()]), 'a'),
]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
a command: overlap cancel deadline share queue
equal Managers: overlap cancel deadline share queue
foreach: overlap cancel deadline share queue
toArray: overlap cancel deadline share queue
iterator_to_array: overlap cancel deadline share queue
a write: overlap cancel deadline share queue
same as in plain PHP: 8 of 8
