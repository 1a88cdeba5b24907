--TEST--
A call that cannot park, and finds its connection in use, lets the holder's call finish first
--EXTENSIONS--
curl
mysqli
openssl
pcntl
pdo_mysql
pdo_pgsql
pgsql
posix
redis
sockets
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutLibrary('Predis');
?>
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
loadLibrary('Predis');

$scheduler = new Scheduler();
$sql = fn (string $server, Closure $connect) => function () use ($server, $connect) {
    $client = new SqlClient($server, $connect());

    return [$latch = $client->latch(), fn ($token) => $client->column($latch->query("'{$token}'"))[0]];
};
$redis = fn (Closure $connect, Closure $send) => function () use ($connect, $send) {
    $send($client = $connect(), ['CLIENT', 'SETNAME', ($latch = new RedisLatch())->name]);

    return [$latch, fn ($token) => array_slice((array) $send($client, $latch->command($token)), -1)[0]];
};
$clients = [
    'PDO MySQL' => $sql('mysql', fn () => connectPdo('mysql')),
    'PDO pgsql' => $sql('pgsql', fn () => connectPdo('pgsql')),
    'mysqli' => $sql('mysql', connectMysqli(...)),
    'pgsql' => $sql('pgsql', connectPgsql(...)),
    'phpredis' => $redis(connectRedis(...), fn ($client, $command) => $client->rawCommand(...$command)),
    'Predis' => $redis(fn () => new Predis\Client(['port' => databasePort('redis')]), fn ($client, $command) => $client->executeRaw($command)),
];
$places = [
    'unsafe frame' => fn ($call) => inTask(fn () => beneathUnsafeFrame($call)),
    'outside tasks' => beneathUnsafeFrame(...),
    'output handler' => fn ($call) => inTask(function () use ($call) {
        ob_start(function () use ($call, &$result) { $result = $call(); return ''; });
        ob_end_flush();

        return $result;
    }),
    'signal handler' => function ($call) {
        pcntl_signal(SIGUSR1, function () use ($call, &$result) { $result = $call(); });
        posix_kill(getmypid(), SIGUSR1);
        pcntl_signal_dispatch();

        return $result;
    },
];
foreach ($clients as $name => $connect) {
    $seen = [];
    foreach ($places as $place) {
        [$latch, $ask] = $connect();
        $order = [];
        $holder = $scheduler->spawn(function () use ($ask, &$order) { $order[] = $ask('holder'); });
        runUntilHeld($scheduler, $latch, $holder);
        $queued = $scheduler->spawn(function () use ($ask, &$order) { $order[] = $ask('queued'); });
        letTasksPark($scheduler);
        $place(function () use ($latch, $ask, &$order) { $latch->open(); $order[] = $ask('caller'); });
        $scheduler->run(PATIENCE);
        $first = array_shift($order);
        sort($order);
        $seen["{$first}, then " . implode(' and ', $order)] = true;
    }
    show($name, array_keys($seen));
}

/** Gives what the call does beneath an unsafe frame, once the holder has parked. */
function besideHolder(Closure $hold, Closure $call, ?Closure $release = null): array
{
    $scheduler = new Scheduler();
    $holder = $scheduler->spawn($hold, name: 'holder');
    $scheduler->sleep(0.05);
    $caller = $scheduler->spawn(fn () => beneathUnsafeFrame($call), name: 'caller');
    $result = outcome(fn () => $caller->await(PATIENCE));
    $release === null || $release();
    if ($caller->error()?->getMessage() !== null && $result === 'throws Error') {
        $result = preg_match('/"caller".*array_multisort.*"holder".* is using it and (.*?)\. Spawn/', $caller->error()->getMessage(), $why) ? $why[1] : $caller->error()->getMessage();
    }

    return [$result, resultOf($holder)];
}

section('the holder keeps the outcome of its own statement');
$client = new SqlClient('mysql', $link = connectMysqli());
[$table, $latch] = [$client->newTable(), $client->latch()];
show('mysqli', besideHolder(
    fn () => [$link->query("INSERT INTO {$table} (name) " . $latch->query("'a'")), $link->insert_id, $link->affected_rows],
    fn () => [$latch->open(), $link->query("INSERT INTO {$table} (id, name) VALUES (7, 'b'), (8, 'c')"), $link->insert_id][2],
));

[$pdo, $latch] = [connectPdo('mysql'), new MysqlLatch()];
$holder = $scheduler->spawn(fn () => [$pdo->exec("INSERT INTO {$table} (name) " . $latch->query("'d'")), $pdo->lastInsertId()]);
runUntilHeld($scheduler, $latch, $holder);
beneathUnsafeFrame(fn () => [$latch->open(), $pdo->exec("INSERT INTO {$table} (id, name) VALUES (500, 'e')")]);
echo "PDO's insert id is not the caller's: ", resultOf($holder), "\n";

[$link, $latch] = [connectPgsql(), new PgsqlLatch()];
show('an error that is yet to be read', besideHolder(
    fn () => [@pg_query($link, $latch->query('1 / (random() * 0)::int')), str_contains(pg_last_error($link), 'division by zero')],
    fn () => [$latch->open(), pg_query($link, 'SELECT 1')],
));

[$shared, $latch] = [connectRedis(), new RedisLatch()];
show('an option that is yet to be changed back', besideHolder(
    fn () => [$shared->setOption(Redis::OPT_PREFIX, 'own:'), $shared->rawCommand(...$latch->command('x'))[1], $shared->setOption(Redis::OPT_PREFIX, '')],
    fn () => [$latch->open(), $shared->get('key')],
));

section('turns go on afterwards');
$slow = fn () => $pdo->query('SELECT SLEEP(0.1) + 1')->fetchColumn();
$tasks = [$scheduler->spawn(fn () => [$slow(), $scheduler->yield(), beneathUnsafeFrame($slow), $scheduler->all([fn () => 2, fn () => 3])])];
$scheduler->yield();
show('the main script was next in line', [$slow(), $tasks[0]->await(PATIENCE)]);

pcntl_async_signals(true);
$handled = null;
pcntl_signal(SIGUSR1, function () use ($pdo, &$handled) { $handled = $pdo->query('SELECT 4')->fetchColumn(); });
$untilHandled = function () use ($slow, &$handled) {
    while ($handled === null) $slow();

    return $slow();
};
$signaller = proc_open(['sh', '-c', 'sleep 0.1; kill -USR1 ' . getmypid()], [], $pipes);
show('beside a signal handler', array_sum($scheduler->all(array_fill(0, 3, $untilHandled), PATIENCE)));
show('handler', $handled);
proc_close($signaller);
pcntl_async_signals(false);

section('a holder that cannot finish');
[$pdo, $go] = [connectPdo('mysql'), new Scheduler\Deferred()];
show('transaction', besideHolder(fn () => [$pdo->beginTransaction(), $go->await(), $pdo->commit()][2], fn () => $pdo->exec('DO 1'), $go->resolve(...)));

$go = new Scheduler\Deferred();
$fetch = fn () => $pdo->query('SELECT 1')->fetchAll(PDO::FETCH_FUNC, fn () => $go->await());
show('callback', besideHolder($fetch, fn () => $pdo->exec('DO 1'), fn () => $go->resolve('fetched')));

$listener = stream_socket_server('tcp://127.0.0.1:0');
($own = new Redis())->connect('127.0.0.1', portOf($listener));
$answer = fn () => fwrite($GLOBALS['peer'] = stream_socket_accept($listener), "\$4\r\nlate\r\n");
show('served by this process', besideHolder(fn () => $own->get('a'), fn () => $own->get('b'), $answer));

[$near, $far] = blockingPair();
show('a socket pair', besideHolder(fn () => fread($near, 1), fn () => fread($near, 1), fn () => fwrite($far, 'x')));

$server = new LoopbackServer();
[$stream, $latch] = [stream_socket_client($server->address('tcp')), new ServerLatch($server)];
show('an unknown protocol', besideHolder(fn () => exchange($stream, $latch->path('own')), fn () => exchange($stream, '/echo/x'), $latch->open(...)));

[$latch, $ask] = $clients['phpredis']();
ini_set('default_socket_timeout', '1');
show('silence', besideHolder(fn () => $ask('late'), fn () => $ask('never'), $latch->open(...)));
ini_restore('default_socket_timeout');

section("the caller's deadline and close");
[$latch, $ask] = $clients['PDO pgsql']();
$holder = $scheduler->spawn(fn () => $ask('unharmed'));
runUntilHeld($scheduler, $latch, $holder);
attempt('deadline', fn () => $scheduler->all([fn () => beneathUnsafeFrame(fn () => $ask('x'))], 0.05));
$latch->open();
echo resultOf($holder), "\n";
show('close', besideHolder(fn () => fread($near, 1), fn () => fclose($near)));

section('the holder ends the request');
$support = __DIR__ . '/support/hooks.php';
foreach (['exit(3)', 'trigger_error("fatal", E_USER_ERROR)'] as $ending) {
    showPhpRun(<<<PHP
        require_once '{$support}';
        error_reporting(0);
        ini_set('error_log', '/dev/null');
        \$server = new LoopbackServer();
        \$latch = new ServerLatch(\$server);
        \$handle = curlHandle(\$server->url(\$latch->path('x')), [CURLOPT_HEADERFUNCTION => fn () => {$ending}]);
        register_shutdown_function(fn () => print inTask(fn () => usleep(1) ?? "shutdown runs tasks\\n"));
        \$holder = (\$scheduler = new Scheduler())->spawn(fn () => curl_exec(\$handle));
        runUntilHeld(\$scheduler, \$latch, \$holder);
        inTask(fn () => beneathUnsafeFrame(fn () => [\$latch->open(), curl_reset(\$handle)]));
        \$scheduler->run();
        PHP);
}
?>
--EXPECT--
PDO MySQL: ["caller, then holder and queued"]
PDO pgsql: ["caller, then holder and queued"]
mysqli: ["caller, then holder and queued"]
pgsql: ["caller, then holder and queued"]
phpredis: ["caller, then holder and queued"]
Predis: ["caller, then holder and queued"]
-- the holder keeps the outcome of its own statement
mysqli: ["8", "[true, 1, 1]"]
PDO's insert id is not the caller's: [1, "9"]
an error that is yet to be read: ["[null, Result]", "[false, true]"]
an option that is yet to be changed back: ["is between the calls of one request", "[true, \"x\", true]"]
-- turns go on afterwards
the main script was next in line: [1, [1, null, 1, [2, 3]]]
beside a signal handler: 3
handler: 4
-- a holder that cannot finish
transaction: ["is in a transaction, or has a result that it has not fetched", "true"]
callback: ["is in a callback of its own call", "[\"fetched\"]"]
served by this process: ["waits for this same process", "\"late\""]
a socket pair: ["waits for this same process", "\"x\""]
an unknown protocol: ["is in the middle of an exchange", "\"own\""]
silence: ["has had no reply for so long that it may be waiting for this process", "\"late\""]
-- the caller's deadline and close
deadline: throws TimeoutException
"unharmed"
close: ["true", "throws ClosedException"]
-- the holder ends the request
shutdown runs tasks
exit status: 3
shutdown runs tasks
exit status: 255
