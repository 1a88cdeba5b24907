--TEST--
The error of a MongoDB scan that was cut reaches no later call
--EXTENSIONS--
mongodb
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutHeavyServer('mongodb');
?>
--FILE--
<?php
require __DIR__ . '/support/mongodb.php';
require __DIR__ . '/support/HoldingProxy.php';

use MongoDB\Driver\Command;

$proxy = new HoldingProxy(databasePort('mongodb'), isOpen: true);
$cut = function (Closure $call, string $reply) use ($proxy) {
    $proxy->close($reply);
    $scheduler = new Scheduler();
    runUntilHeld($scheduler, $proxy, $task = $scheduler->spawn($call));
    $task->cancel();
    $result = resultOf($task);
    $proxy->open();

    return $result;
};

foreach (['a Manager', 'a Server', 'a cursor'] as $kind) {
    $manager = connectMongodb($proxy->port, $options = ['appname' => uniqueName()]);
    $cuts = [$cut(fn () => $manager->selectServer(), 'maxWireVersion')];
    [$server, $cursor] = inTask(fn () => [$manager->selectServer(), mongodbValues($manager, [1, 2, 3])]);
    $cuts[] = $cut(fn () => mongodbEcho($manager, 'held'), 'held');
    // Another Manager of the same client comes and goes.
    connectMongodb($proxy->port, $options);
    show($kind, [...$cuts, inTask(fn () => count((match ($kind) {
        'a Manager' => $manager->executeCommand('test', new Command(['ping' => 1])),
        'a Server' => $server->executeCommand('test', new Command(['ping' => 1])),
        'a cursor' => $cursor,
    })->toArray()))]);
    // Freeing one that is unread would block, and the proxy is in this process.
    inTask(fn () => $cursor->isDead() || $cursor->toArray());
}
?>
--EXPECT--
a Manager: ["throws CancelledError", "throws CancelledError", 1]
a Server: ["throws CancelledError", "throws CancelledError", 1]
a cursor: ["throws CancelledError", "throws CancelledError", 3]
