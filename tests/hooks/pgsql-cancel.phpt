--TEST--
A cancelled PostgreSQL query stops on the server too
--EXTENSIONS--
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$scheduler = new Scheduler();
foreach (['PDO' => fn () => connectPdo('pgsql'), 'pgsql' => connectPgsql(...)] as $name => $connect) {
    $client = new SqlClient('pgsql', $connect());
    $latch = $client->latch();
    $task = $scheduler->spawn(fn () => $client->run($latch->query('1')));
    runUntilHeld($scheduler, $latch, $task);
    $task->cancel();
    echo "{$name}: ", resultOf($task);
    // A backend that waits for a lock does not notice a closed socket, so only a cancel request ends this wait.
    runUntil($scheduler, 'the server stops the query', fn () => $latch->arrived() === 0);
    echo ", and the server stopped\n";
}
?>
--EXPECT--
PDO: throws CancelledError, and the server stopped
pgsql: throws CancelledError, and the server stopped
