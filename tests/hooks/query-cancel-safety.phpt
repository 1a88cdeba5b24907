--TEST--
A cancel request hits no later query and nobody else's, is encrypted like its connection, and shows no password
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/cancels.php';

$scheduler = new Scheduler();
set_error_handler(fn ($level, $message) => print "warning: {$message}\n");
$cancel = function (SqlClient $db, SqlLatch $latch, ?Closure $meanwhile = null) use ($scheduler): string {
    // The proxies are tasks of this process, so every call through one is made in a task.
    $id = inTask($db->id(...));
    $task = $scheduler->spawn(fn () => $db->run($latch->query('1')));
    runUntil($scheduler, 'it arrives', fn () => $task->isDone() || $latch->arrived() === 1);
    $task->cancel();
    $meanwhile?->__invoke($task);

    return resultOf($task) . ', ' . inTask(fn () => fateOf($db, $id));
};

section('a request that is not confirmed in time');
foreach (SQL_CLIENTS as $name) {
    $proxy = new CancelProxy(databasePort(str_contains($name, 'pgsql') ? 'pgsql' : 'mysql'));
    $db = inTask(fn () => connectThrough($name, $proxy->port));
    echo "{$name}: ", $cancel($db, $db->latch()), "\n";
}

section('nor does the reply end the wait for it, since it could hit the next query');
waitForConfirmation();
foreach (['PDO pgsql', 'pgsql'] as $name) {
    $proxy = new CancelProxy(databasePort('pgsql'));
    $db = inTask(fn () => connectThrough($name, $proxy->port));
    $latch = $db->latch();
    $fate = $cancel($db, $latch, function (Scheduler\Task $task) use ($scheduler, $proxy, $latch, $db, &$next) {
        $next = $scheduler->spawn(fn () => $db->column("SELECT 'untouched' FROM pg_sleep(0.05)"));
        runUntilHeld($scheduler, $proxy, $task);
        $latch->open();
        $scheduler->sleep(0.02);
        echo $task->isDone() ? 'did not wait, ' : '';
        $proxy->open();
    });
    echo "{$name}: {$fate}, ", resultOf($next), "\n";
}

section("a proxy whose connection id is somebody else's");
foreach (['the first' => 1, 'every one' => 99] as $label => $count) {
    [$victim, $victimsLatch] = [SqlClient::connect('mysqli'), new MysqlLatch()];
    $id = pack('V', $victim->id());
    $bystander = $scheduler->spawn(fn () => $victim->column($victimsLatch->query("'untouched'")));
    runUntilHeld($scheduler, $victimsLatch, $bystander);
    $port = acceptInBackground(function ($near) use ($id, &$count) {
        $isGreeting = $count-- > 0;
        relay($near, connectToLoopback(databasePort('mysql')), function (string $bytes) use ($id, &$isGreeting) {
            [$bytes, $isGreeting] = [$isGreeting ? substr_replace($bytes, $id, strpos($bytes, "\0", 5) + 1, 4) : $bytes, false];

            return $bytes;
        });
    });
    $db = inTask(fn () => connectThrough('mysqli', $port));
    $fate = $cancel($db, $db->latch());
    $victimsLatch->open();
    echo "{$label}: {$fate}, ", resultOf($bystander), "\n";
}

section('a server that refuses the second connection');
[$admin, $user, $password] = [SqlClient::connect('mysqli'), uniqueName(), uniqueName()];
$admin->run("CREATE USER {$user}@'127.0.0.1' IDENTIFIED BY '{$password}' WITH MAX_USER_CONNECTIONS 1");
$db = new SqlClient('mysql', new mysqli('127.0.0.1', $user, $password, '', databasePort('mysql')));
$seen = logOf(function () use ($cancel, $db, $scheduler, &$dumps) {
    echo $cancel($db, $db->latch(), function (Scheduler\Task $task) use ($scheduler, &$dumps) {
        for ($dumps = ''; !$task->isDone(); $scheduler->yield()) {
            $dumps = substr($dumps, -100_000) . Scheduler::dump();
        }
        $dumps .= $task->error();
    }), "\n";
});
show('the password shows', str_contains($seen . $dumps . print_r(error_get_last(), true), $password));

section('TLS');
$plain = '';
$port = acceptInBackground(function ($near) use (&$plain) {
    // The roles are swapped, so that the filter sees what the client sends.
    relay(connectToLoopback(databasePort('pgsql_tls')), $near, function (string $bytes) use (&$plain) {
        $plain .= $bytes;

        return $bytes;
    });
});
putenv('TEST_PGSQL_PORT=' . databasePort('pgsql_tls'));
copy(databaseCa(), $ca = temporaryFile());
$settings = "host=127.0.0.1 port={$port} dbname=test user=test password=test sslmode=verify-full sslrootcert={$ca} gssencmode=disable";
$db = new SqlClient('pgsql', inTask(fn () => pg_connect($settings)));
echo $cancel($db, $db->latch()), "\n";

require __DIR__ . '/../support/tls.php';
$latch = $db->latch();
copy(selfSignedCertificate(), $ca);
echo 'a certificate that is not trusted: ', $cancel($db, $latch), ', and ', $latch->arrived(), " still running\n";
show('a request in the clear', str_contains($plain, pack('N', 80_877_102)));

copy(databaseCa(), $ca);
$db = new SqlClient('mysql', connectPdo('mysql', [mysqlAttribute('SSL_CA') => $ca]));
copy(selfSignedCertificate(), $ca);
echo 'the same for MySQL: ', $cancel($db, $db->latch()), "\n";
?>
--EXPECT--
-- a request that is not confirmed in time
PDO MySQL: throws CancelledError, closed
mysqli: throws CancelledError, closed
PDO pgsql: throws CancelledError, closed
pgsql: throws CancelledError, closed
-- nor does the reply end the wait for it, since it could hit the next query
PDO pgsql: throws CancelledError, kept, ["untouched"]
pgsql: throws CancelledError, kept, ["untouched"]
-- a proxy whose connection id is somebody else's
the first: throws CancelledError, closed, ["untouched"]
every one: throws CancelledError, closed, ["untouched"]
-- a server that refuses the second connection
throws CancelledError, closed
the password shows: false
-- TLS
throws CancelledError, kept
a certificate that is not trusted: throws CancelledError, closed, and 1 still running
a request in the clear: false
the same for MySQL: throws CancelledError, closed
