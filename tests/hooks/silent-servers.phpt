--TEST--
Connecting to a database that accepts and then says nothing parks only that task
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
redis
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$listener = stream_socket_server('tcp://127.0.0.1:0');
$port = portOf($listener);
$connects = [
    'new mysqli' => fn () => new mysqli('127.0.0.1', 'test', 'test', 'test', $port),
    'mysqli_connect' => fn () => mysqli_connect('p:127.0.0.1', 'test', 'test', 'test', $port),
    'PDO MySQL' => fn () => new PDO("mysql:host=127.0.0.1;port={$port}", 'test', 'test'),
    'PDO MySQL, persistent' => fn () => new PDO("mysql:host=127.0.0.1;port={$port}", 'test', 'test', [PDO::ATTR_PERSISTENT => true]),
    'PDO pgsql' => fn () => new PDO("pgsql:host=127.0.0.1;port={$port}", 'test', 'test'),
    'pg_connect' => fn () => pg_connect("host=127.0.0.1 port={$port}"),
    'pg_pconnect' => fn () => pg_pconnect("host=127.0.0.1 port={$port}"),
    'Redis' => fn () => ($redis = new Redis())->connect('127.0.0.1', $port) && $redis->auth('test'),
];
$scheduler = new Scheduler();
foreach ($connects as $name => $connect) {
    $task = $scheduler->spawn($connect);
    $scheduler->waitReadable($listener, PATIENCE);
    $accepted = stream_socket_accept($listener);
    letTasksPark($scheduler);
    $task->cancel();
    echo "{$name}: ", resultOf($task), $task->error()?->getPrevious() === null ? "\n" : " with another exception\n";
}
?>
--EXPECT--
new mysqli: throws CancelledError
mysqli_connect: throws CancelledError
PDO MySQL: throws CancelledError
PDO MySQL, persistent: throws CancelledError
PDO pgsql: throws CancelledError
pg_connect: throws CancelledError
pg_pconnect: throws CancelledError
Redis: throws CancelledError
