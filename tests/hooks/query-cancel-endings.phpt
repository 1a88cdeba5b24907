--TEST--
exit(), a fatal error, a fork or a close may come while a cancel request is under way
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
pcntl
posix
--FILE--
<?php
require __DIR__ . '/support/cancels.php';

waitForConfirmation();

/** Gives the client, its cancelled task and the proxy that holds the request. */
function parkInCancel(string $name, Scheduler $scheduler): array
{
    $proxy = new CancelProxy(databasePort(str_contains($name, 'pgsql') ? 'pgsql' : 'mysql'));
    $db = inTask(fn () => connectThrough($name, $proxy->port));
    $latch = $GLOBALS['latch'] = $db->latch();
    $task = $scheduler->spawn(function () use ($db, $latch) {
        try {
            $db->run($latch->query('1'));
            echo ' went on';
        } catch (Throwable $error) {
            echo ' caught ', $error::class;
        }
    });
    runUntilHeld($scheduler, $latch, $task);
    $task->cancel();
    runUntilHeld($scheduler, $proxy, $task);

    return [$db, $task, $proxy];
}

$endings = [
    'exit' => [3, fn () => exit(3)],
    'fatal' => [255, fn () => eval('function strlen() {}')],
    'memory' => [255, fn () => [ini_set('memory_limit', '32M'), str_repeat('x', 1 << 30)]],
];
foreach (SQL_CLIENTS as $name) {
    echo "{$name}:";
    foreach ($endings as $title => [$expected, $end]) {
        if (($child = pcntl_fork()) === 0) {
            ini_set('display_errors', '0');
            ini_set('error_log', '/dev/null');
            [$db] = parkInCancel($name, new Scheduler());
            // The request may yet arrive, so shutdown code must not get the connection.
            register_shutdown_function(fn () => print " {$title} " . (str_contains($db->id(), 'connection was lost') ? 'closes' : 'KEEPS'));
            inTask($end);
        }
        pcntl_waitpid($child, $status);
        echo pcntl_wifexited($status) && pcntl_wexitstatus($status) === $expected ? '' : " FAILED ({$status})";
    }
    echo "\n";
}

section('a close');
$scheduler = new Scheduler();
foreach (['mysqli' => mysqli_close(...), 'pgsql' => pg_close(...)] as $name => $close) {
    echo "{$name}:";
    [$db, $task] = parkInCancel($name, $scheduler);
    inTask(fn () => $close($db->link));
    $task->await(PATIENCE);
    echo "\n";
}

section('forks at every stage');
$clients = array_combine(SQL_CLIENTS, array_map(SqlClient::connect(...), SQL_CLIENTS));
$clients['MySQL over TLS'] = new SqlClient('mysql', connectSecurePdo('mysql'));
$clients['PostgreSQL over TLS'] = new SqlClient('pgsql', connectSecurePdo('pgsql_tls'));
foreach ($clients as $name => $db) {
    $name === 'PostgreSQL over TLS' && putenv('TEST_PGSQL_PORT=' . databasePort('pgsql_tls'));
    [$id, $latch] = [$db->id(), $db->latch()];
    runUntilHeld($scheduler, $latch, $task = $scheduler->spawn(fn () => $db->run($latch->query('1'))));
    $task->cancel();
    for ($scheduler->yield(); !$task->isDone(); $scheduler->yield()) {
        if (($child = pcntl_fork()) === 0) {
            // It dies once the tasks are unwound, or it would say goodbye on idle connections, as plain PHP does.
            $last = new OnDestruct(fn () => posix_kill(getmypid(), SIGKILL));
            exit;
        }
        pcntl_waitpid($child, $status);
        echo pcntl_wtermsig($status) === SIGKILL ? '' : "FAILED ({$status}) ";
    }
    echo "{$name}: ", resultOf($task), ', ', fateOf($db, $id), "\n";
}
?>
--EXPECT--
PDO MySQL: exit closes fatal closes memory closes
mysqli: exit closes fatal closes memory closes
PDO pgsql: exit closes fatal closes memory closes
pgsql: exit closes fatal closes memory closes
-- a close
mysqli: caught Scheduler\CancelledError
pgsql: caught Scheduler\CancelledError
-- forks at every stage
PDO MySQL: throws CancelledError, kept
mysqli: throws CancelledError, kept
PDO pgsql: throws CancelledError, kept
pgsql: throws CancelledError, kept
MySQL over TLS: throws CancelledError, kept
PostgreSQL over TLS: throws CancelledError, kept
