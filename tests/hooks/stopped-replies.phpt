--TEST--
A reply or a queue that a stopped task leaves reaches nobody, and a lost connection says why
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
redis
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

ini_set('error_log', temporaryFile());
$scheduler = new Scheduler();
$stop = fn (Closure $body) => outcome(fn () => inTask(function () use ($body) {
    $kept = $body();
    Scheduler\Task::current()->cancel();
    sleep(3600);
}));
$why = fn (SqlClient $db) => strstr($db->id(), 'The connection was lost');

foreach (SQL_CLIENTS as $name) {
    section($name);
    [$db, $observer] = [SqlClient::connect($name), SqlClient::connect($name)];
    $latch = $db->latch();
    $task = $scheduler->spawn(fn () => [$db->run('BEGIN'), $db->run($latch->query('1'))]);
    runUntilHeld($scheduler, $latch, $task);
    $task->cancel();
    echo resultOf($task), ': ', $why($db), "\n";
    if ($db->link instanceof PDO) {
        continue;
    }

    [$db, $latch] = [SqlClient::connect($name), $db->latch()];
    $stop(fn () => [$db->send($latch->query('1')), runUntilHeld($scheduler, $latch, Scheduler\Task::current())]);
    echo 'still running: ', $why($db), "\n";
    runUntil($scheduler, 'the server stops', fn () => $latch->arrived() === 0);

    $db = SqlClient::connect($name);
    $table = $db->newTable();
    $stop(function () use ($db, $table, $scheduler) {
        $db->run('BEGIN');
        $db->send("INSERT INTO {$table} (name) VALUES ('half')");
        runUntil($scheduler, 'it has arrived', function () use ($db) {
            $read = $error = $rejected = [$db->link];

            return $db->link instanceof mysqli ? mysqli::poll($read, $error, $rejected, 0) : !pg_connection_busy($db->link);
        });
    });
    show('arrived, in a transaction', $db->names($table));

    inTask(fn () => $db->send("SELECT 'kept'"));
    show('a task that returns', $name === 'mysqli' ? $db->link->reap_async_query()->fetch_row() : pg_fetch_row(pg_get_result($db->link)));
}

section('an unbuffered result that outlives its task');
$db = new SqlClient('mysql', connectPdo('mysql', [mysqlAttribute('USE_BUFFERED_QUERY') => false]));
$stop(fn () => $GLOBALS['rows'] = $db->run('SELECT 1 UNION SELECT 2'));
echo $why($db), "\n";

section('phpredis');
[$redis, $key] = [connectRedis(), uniqueName()];
$redis->select(3);
$commits = function (Redis $redis) use ($key) {
    connectRedis()->multi()->select(3)->incr($key)->select(0)->incr($key)->exec();

    return $redis->multi()->echo('yes')->exec();
};
foreach (['multi' => [], 'pipeline' => [], 'watch' => [$key]] as $method => $arguments) {
    $begin = fn () => [$scheduler->shield(fn () => $redis->$method(...$arguments)), sleep(3600)];
    outcome(fn () => $scheduler->timeout(0.001, $begin));
    show("{$method} under a timeout", [$commits($redis), $redis->get($key) === (string) $redis->incrBy($key, 0), $redis->getDbNum()]);
}
$pooled = function () {
    ($redis = new Redis())->pconnect('127.0.0.1', databasePort('redis'));

    return $redis;
};
$stop(fn () => $pooled()->watch($key));
show('watch on an object that is gone', $commits($pooled()));
?>
--EXPECT--
-- PDO MySQL
throws CancelledError: The connection was lost when a deadline or a cancellation cut a call on it
-- mysqli
throws CancelledError: The connection was lost when a deadline or a cancellation cut a call on it
still running: The connection was lost when a task was stopped before it had read its reply
arrived, in a transaction: []
a task that returns: ["kept"]
-- PDO pgsql
throws CancelledError: The connection was lost when a deadline or a cancellation cut a call on it
-- pgsql
throws CancelledError: The connection was lost when a deadline or a cancellation cut a call on it
still running: The connection was lost when a task was stopped before it had read its reply
arrived, in a transaction: []
a task that returns: ["kept"]
-- an unbuffered result that outlives its task
The connection was lost when a task was stopped before it had read its reply
-- phpredis
multi under a timeout: [["yes"], true, 3]
pipeline under a timeout: [["yes"], true, 3]
watch under a timeout: [["yes"], true, 3]
watch on an object that is gone: ["yes"]
