--TEST--
Cancel requests to a PostgreSQL server that hangs are bounded, and hold up neither lookups nor other servers
--EXTENSIONS--
pdo_pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/CuttingProxy.php';

[$queries, $cancels, $abandoned] = [0, 0, 0];
$port = acceptInBackground(function ($peer) use (&$queries, &$cancels, &$abandoned) {
    if (substr(fread($peer, 999), 4, 4) === pack('N', 196608)) {
        fwrite($peer, 'R' . pack('NN', 8, 0) . 'K' . pack('NNN', 12, 1, 2) . 'Z' . pack('N', 5) . 'I');
        fread($peer, 999);
        $queries++;
        fread($peer, 999);
    } else {
        $cancels++;
        fread($peer, 999);
        $abandoned++;
    }
});

$scheduler = new Scheduler();
$client = new SqlClient('pgsql', connectPdo('pgsql'));
$latch = $client->latch();
$healthy = $scheduler->spawn(fn () => $client->run($latch->query('1')));
runUntilHeld($scheduler, $latch, $healthy);

$hang = fn () => (new PDO("pgsql:host=127.0.0.1;port={$port};sslmode=disable;gssencmode=disable", 'test'))->exec('SELECT 1');
$tasks = array_map(fn () => $scheduler->spawn($hang), range(1, 100));
runUntil($scheduler, 'the queries arrive', function () use (&$queries) { return $queries === 100; });
array_map(fn ($task) => $task->cancel(), $tasks);
show('tasks', array_unique(array_map(resultOf(...), $tasks)));
show('few threads', count(glob('/proc/self/task/*')) < 16);

$healthy->cancel();
runUntil($scheduler, 'the healthy server stops its query', fn () => $latch->arrived() === 0);
show('a lookup', inTask(fn () => gethostbyname('localhost')));
show('both came before most of the queue', $cancels < 50);

runUntil($scheduler, 'requests give up', function () use (&$abandoned) { return $abandoned >= 8; });
echo "requests give up\n";
?>
--EXPECT--
tasks: ["throws CancelledError"]
few threads: true
a lookup: "127.0.0.1"
both came before most of the queue: true
requests give up
