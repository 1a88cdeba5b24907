--TEST--
Tasks share a MongoDB client with its cursors, sessions, bulk writes and callbacks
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

use MongoDB\Driver\{Command, Manager, Monitoring, Query};

final class Listener implements Monitoring\CommandSubscriber
{
    public array $commands = [];

    public function __construct(private ?Closure $onStart = null) {}

    public function commandStarted(Monitoring\CommandStartedEvent $event): void
    {
        $this->commands[] = $event->getCommandName();
        $this->onStart?->__invoke();
    }

    public function commandSucceeded(Monitoring\CommandSucceededEvent $event): void {}

    public function commandFailed(Monitoring\CommandFailedEvent $event): void {}
}

final class Drowsy implements MongoDB\BSON\Unserializable
{
    public string $value;

    public function bsonUnserialize(array $data): void
    {
        usleep(500);
        $this->value = $data['value'];
    }
}

/** Gives a latch, a Manager behind it, and a function that parks a call of that Manager there. */
function held(Scheduler $scheduler, array $driver = []): array
{
    $latch = new ProxyLatch('mongodb');
    $manager = connectMongodb($latch->port, driver: $driver);
    $park = function () use ($scheduler, $latch, $manager) {
        $task = $scheduler->spawn(fn () => ProxyLatch::tokenIn(mongodbEcho($manager, $latch->mark('holder'))));
        runUntilHeld($scheduler, $latch, $task);

        return $task;
    };

    return [$latch, $manager, $park];
}

section('a fatal error frees a cursor during the call of another task');
if (pcntl_fork() === 0) {
    [$latch, $manager, $park] = held($scheduler = new Scheduler());
    // Whichever end they are unwound from, one comes before the holder.
    $cursors = [mongodbValues($manager, [1, 2, 3]), mongodbValues($manager, [1, 2, 3])];
    $keep = function () use (&$cursors) {
        $cursor = array_pop($cursors);
        sleep(3600);
    };
    $scheduler->spawn($keep);
    $park();
    $scheduler->spawn($keep);
    letTasksPark($scheduler);
    ini_set('display_errors', '0');
    ini_set('error_log', '/dev/null');
    eval('function strlen() {}');
}
pcntl_wait($status);
show('status', pcntl_wifexited($status) ? pcntl_wexitstatus($status) : 'crashed');

$scheduler = new Scheduler();
$name = 'test.' . uniqueName();
$ids = fn (Manager $manager, array $options = []) => array_column($manager->executeQuery($name, new Query([], ['sort' => ['_id' => 1]]), $options)->toArray(), '_id');
connectMongodb()->executeBulkWrite($name, bulkOf(['_id' => 0]));

section('a cursor and a session that are dropped during the call of another task');
[$latch, $manager, $park] = held($scheduler);
$cursor = mongodbValues($manager, [1, 2, 3]);
$session = $manager->startSession();
$session->startTransaction();
$ids($manager, ['session' => $session]);
$manager->addSubscriber($listener = new Listener());
$holder = $park();
unset($cursor, $session);
show('so far', $listener->commands);
$latch->open();
echo resultOf($holder), "\n";
show('afterwards', $listener->commands);

section('a cut harms no cursor or transaction of another task');
[$latch, $manager, $park] = held($scheduler);
$cursor = mongodbValues($manager, [1, 2, 3]);
$session = $manager->startSession();
$session->startTransaction();
$manager->executeBulkWrite($name, bulkOf(['_id' => 1]), ['session' => $session]);
($holder = $park())->cancel();
echo resultOf($holder), "\n";
show('the cursor', inTask(fn () => array_column($cursor->toArray(), 'value')));
show('outside the transaction', inTask(fn () => $ids($manager)));
inTask($session->commitTransaction(...));
show('committed', $ids($manager));

section('a cursor that was cut does not look finished');
[$latch, $manager] = held($scheduler);
$cursor = mongodbValues($manager, [1, $latch->mark('a'), 3]);
runUntilHeld($scheduler, $latch, $reader = $scheduler->spawn($cursor->toArray(...)));
$reader->cancel();
echo resultOf($reader), "\n";
try {
    $cursor->next();
} catch (MongoDB\Driver\Exception\RuntimeException) {
    echo "next() throws\n";
}

section('transactions of several tasks on one client');
$manager = connectMongodb();
$transact = fn (int $id, string $end) => function () use ($manager, $name, $ids, $id, $end) {
    $session = $manager->startSession();
    $session->startTransaction();
    $manager->executeBulkWrite($name, bulkOf(['_id' => $id]), ['session' => $session]);
    usleep(1000);
    $isSeen = in_array($id, $ids($manager, ['session' => $session]));
    $session->$end();

    return $isSeen;
};
show('each sees its own', $scheduler->all([$transact(2, 'commitTransaction'), $transact(3, 'abortTransaction'), $transact(4, 'endSession')]));
show('kept', $ids($manager));

section('a bulk write does not change while it is sent');
[$latch, $manager] = held($scheduler);
$bulk = new MongoDB\Driver\BulkWrite();
$bulk->update(['_id' => $latch->mark('a')], ['$set' => ['a' => 1]], ['upsert' => true]);
runUntilHeld($scheduler, $latch, $writer = $scheduler->spawn(fn () => $manager->executeBulkWrite('test.marks', $bulk)->getUpsertedCount()));
$changer = $scheduler->spawn(fn () => $bulk->delete([]));
letTasksPark($scheduler);
show('changed', $changer->isDone());
$latch->open();
show('written', [$writer->await(), $changer->await()]);

section('callbacks that wait');
$manager = connectMongodb();
$manager->addSubscriber(new Listener(fn () => $scheduler->sleep(0.001)));
$read = fn (string $token) => function () use ($manager, $token) {
    $cursor = mongodbValues($manager, ["{$token}1", "{$token}2"]);
    $cursor->setTypeMap(['root' => Drowsy::class]);

    return implode(array_column($cursor->toArray(), 'value'));
};
show('values', $scheduler->all([$read('a'), $read('b'), $read('c')]));
$task = $scheduler->spawn($read('t'));
show('outside tasks', [$read('o')(), $task->await()]);
$manager->addSubscriber($stuck = new Listener(fn () => $scheduler->sleep(3600)));
attempt('a deadline in a subscriber', fn () => $scheduler->timeout(0.01, $read('d')));
$manager->removeSubscriber($stuck);
show('afterwards', inTask($read('e')));

section('a loop over a tailable cursor lets others in');
$manager = connectMongodb();
$manager->executeCommand('test', new Command(['create' => $capped = uniqueName(), 'capped' => true, 'size' => 4096]));
$manager->executeBulkWrite("test.{$capped}", bulkOf(['_id' => 'first']));
$cursor = $manager->executeQuery("test.{$capped}", new Query([], ['tailable' => true, 'awaitData' => true, 'maxAwaitTimeMS' => 10]));
show('seen', $scheduler->all([
    function () use ($cursor) {
        for ($cursor->rewind(); $cursor->current()?->_id !== 'last'; $cursor->next());

        return $cursor->current()->_id;
    },
    fn () => $manager->executeBulkWrite("test.{$capped}", bulkOf(['_id' => 'last']))->getInsertedCount(),
], timeout: PATIENCE));

section("encryption takes the key vault's turn");
[$latch, $vault, $park] = held($scheduler);
$encryption = connectMongodb()->createClientEncryption([
    'keyVaultClient' => $vault,
    'keyVaultNamespace' => 'test.keys',
    'kmsProviders' => ['local' => ['key' => new MongoDB\BSON\Binary(random_bytes(96), 0)]],
]);
$holder = $park();
$maker = $scheduler->spawn(fn () => $encryption->createDataKey('local')::class);
letTasksPark($scheduler);
$latch->open();
show('results', [$holder->await(), $maker->await()]);

section('a server that never answers');
$silent = stream_socket_server('tcp://127.0.0.1:0');
// Each of these would outlast the test.
$patient = ['connectTimeoutMS' => 600_000, 'serverSelectionTimeoutMS' => 600_000];
foreach (['one scan' => true, 'scan after scan' => false] as $title => $triesOnce) {
    $manager = connectMongodb(portOf($silent), $patient + ['serverSelectionTryOnce' => $triesOnce]);
    attempt($title, fn () => $scheduler->timeout(0.01, fn () => mongodbEcho($manager, 'a')));
}
$latch = new ProxyLatch('mongodb');
attempt('the abort of a session that is freed', fn () => inTask(function () use ($scheduler, $latch, $patient, $ids) {
    $manager = connectMongodb($latch->port, $patient);
    $session = $manager->startSession();
    // The server repeats this name in its reply to the abort, which is then held.
    $session->startTransaction(['writeConcern' => new MongoDB\Driver\WriteConcern($latch->mark('a'))]);
    $ids($manager, ['session' => $session]);

    return $scheduler->timeout(0.01, function () use (&$session) {
        $session = null;
        sleep(3600);
    });
}));
?>
--EXPECT--
-- a fatal error frees a cursor during the call of another task
status: 255
-- a cursor and a session that are dropped during the call of another task
so far: ["aggregate"]
"holder"
afterwards: ["aggregate", "killCursors", "abortTransaction"]
-- a cut harms no cursor or transaction of another task
throws CancelledError
the cursor: [1, 2, 3]
outside the transaction: [0]
committed: [0, 1]
-- a cursor that was cut does not look finished
throws CancelledError
next() throws
-- transactions of several tasks on one client
each sees its own: [true, true, true]
kept: [0, 1, 2]
-- a bulk write does not change while it is sent
changed: false
written: [1, null]
-- callbacks that wait
values: ["a1a2", "b1b2", "c1c2"]
outside tasks: ["o1o2", "t1t2"]
a deadline in a subscriber: throws TimeoutException
afterwards: "e1e2"
-- a loop over a tailable cursor lets others in
seen: ["last", 1]
-- encryption takes the key vault's turn
results: ["holder", "MongoDB\\BSON\\Binary"]
-- a server that never answers
one scan: throws TimeoutException
scan after scan: throws TimeoutException
the abort of a session that is freed: throws TimeoutException
