--TEST--
What $create may do and return, and what a pool does when it fails
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pdo_sqlite
--FILE--
<?php
require __DIR__ . '/pool.inc';

use Scheduler\Pool;

$message = fn (Closure $call) => ($error = thrownBy($call))::class . ': ' . $error->getMessage() . "\n";
echo $message(fn () => Pool::behind(connectPdo('mysql'), fn () => null, 0));
echo $message(fn () => Pool::behind(new stdClass(), fn () => null, 2));

$sqlite = new PDO('sqlite::memory:');
$pool = Pool::behind($sqlite, fn () => print "opened\n", max: 4);
$sqlite->exec('CREATE TABLE t (id INT)');
(new Scheduler())->all(array_fill(0, 3, fn () => $sqlite->exec('INSERT INTO t VALUES (1)')));
$pool->close();
show('another driver', $sqlite->query('SELECT COUNT(*) FROM t')->fetchColumn());

$db = new Database('mysql');
foreach ([fn () => 'text', connectMysqli(...), fn () => connectPdo('pgsql'), fn () => $db->connection] as $create) {
    $db->pooled(2, $create);
    echo $message(fn () => $db->onSibling($db->id(...)));
}
$db->drop();

forEachClient(function (Database $db, Scheduler $scheduler) {
    $shareOne = fn () => distinct($db->together(array_fill(0, 6, $db->meet(...)), count: 1, meanwhile: fn () => waitUntil(fn () => $db->created > 0)));

    section('it throws');
    $db->pooled(4, fn () => throw new RuntimeException('password=hunter2'));
    $lines = logged(fn () => show('the queries share what there is', [$shareOne(), $shareOne(), $scheduler->spawn(fn () => [$db->setVariable('a'), $db->variable()][1])->await()]));
    show('logged', [count($lines), str_contains($lines[0], 'threw RuntimeException at ' . __FILE__), str_contains($lines[0], 'hunter2')]);

    section('the server is out of connections');
    $user = substr(uniqueName(), 0, 16);
    $db->admin->exec($db->isMysql
        ? "GRANT SELECT ON test.* TO {$user}@'127.0.0.1' IDENTIFIED BY 'hunter2' WITH MAX_USER_CONNECTIONS 1"
        : "CREATE ROLE {$user} LOGIN PASSWORD 'hunter2' CONNECTION LIMIT 1 IN ROLE pg_read_all_data");
    $driver = $db->isMysql ? 'mysql' : 'pgsql';
    $limited = fn () => $db->client === 'mysqli'
        ? new mysqli('127.0.0.1', $user, 'hunter2', 'test', databasePort('mysql'))
        : new PDO("{$driver}:host=127.0.0.1;port=" . databasePort($driver) . ';dbname=test', $user, 'hunter2');
    $db->pooled(4, $limited);
    $db->onEach(2);
    $trace = tempnam(sys_get_temp_dir(), 'trace');
    $lines = logged(function () use ($db, $trace, &$text) {
        $look = function () use ($db, &$text) {
            waitUntil(fn () => $db->created > 1);
            $text = Scheduler::dump() . print_r($db->pool, true) . var_export($db->pool, true) . print_r($db->connection, true);
        };
        show('two connections', distinct(Scheduler::trace($trace, fn () => $db->together(array_fill(0, 6, $db->meet(...)), 2, $look))));
    });
    show('one line, and no password', [count($lines), str_contains($lines[0] . $text . file_get_contents($trace), 'hunter2')]);
    unlink($trace);

    section('it is cancelled');
    $db->pooled(2, fn () => $db->created === 1 ? sleep(60) : $db->connect());
    $db->admin->exec($db->isMysql ? "DROP USER {$user}@'127.0.0.1'" : "DROP ROLE {$user}");
    show('with its task', $db->onSibling(function () use ($db, $scheduler) {
        $task = $scheduler->spawn($db->id(...));
        waitUntil(fn () => $db->created === 1);
        $task->cancel();
        return outcome($task->await(...));
    }));
    show('and its place is free again', distinct($db->onEach(2)));

    section('it calls behind() itself, as a connector may');
    $db->pooled(3, function () use ($db) {
        Pool::behind($sibling = $db->connect(), fn () => print "opened\n", 3);
        return $sibling;
    });
    show('three at once', distinct($db->onEach(3)));
});
?>
--EXPECT--
ValueError: Scheduler\Pool::behind(): Argument #3 ($max) must be greater than or equal to 1
TypeError: Scheduler\Pool::behind(): Argument #1 ($connection) must be of type PDO|mysqli, stdClass given
another driver: 3
TypeError: Scheduler\Pool::behind(): Argument #2 ($create) must return a PDO, string returned
TypeError: Scheduler\Pool::behind(): Argument #2 ($create) must return a PDO, mysqli returned
TypeError: Scheduler\Pool::behind(): Argument #2 ($create) must return a PDO with the same driver as the connection
ValueError: Scheduler\Pool::behind(): Argument #2 ($create) must return a new connection, and returned one that is already pooled
-- it throws
the queries share what there is: [1, 1, "a"]
logged: [1, true, false]
-- the server is out of connections
two connections: 2
one line, and no password: [1, false]
-- it is cancelled
with its task: "throws CancelledError"
and its place is free again: 2
-- it calls behind() itself, as a connector may
three at once: 3
