--TEST--
Persistent siblings are reused by the next php-fpm request, and come back clean however the last one ended
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
--SKIPIF--
<?php
require __DIR__ . '/../support/skip.php';
skipWithoutFpm();
?>
--FILE--
<?php
require __DIR__ . '/pool.inc';
require __DIR__ . '/../support/Fpm.php';

$fpm = new Fpm(workers: 1);
$script = $fpm->script('require ' . var_export(__DIR__ . '/pool.inc', true) . ';' . <<<'PHP'
    ini_set('display_errors', '0');
    $db = new Database($_GET['client']);
    $db->connection = $db->connect();
    $create = fn () => $db->client === 'mysqli' ? connectMysqli('p:127.0.0.1') : $db->connect([PDO::ATTR_PERSISTENT => true]);
    Scheduler\Pool::behind($db->connection, $create, 4);
    $original = $db->id();
    $seen = $db->onEach(4, "CONCAT({$db->idSql()}, ' ', COALESCE({$db->variableSql()}, 'clean'), ' ', (SELECT COUNT(*) FROM {$_GET['table']}))");
    echo json_encode(array_values(array_filter($seen, fn ($it) => (int) $it !== $original)));
    $db->admin->exec("DROP TABLE {$db->table}");
    $end = match ($_GET['end']) {
        'return', 'tenant' => null,
        'exit' => fn () => exit,
        'fatal' => function () { ini_set('memory_limit', '16M'); str_repeat('x', 1 << 30); },
    };
    if ($_GET['end'] === 'tenant') {
        $db->setVariable('tenant');
        $db->onEach(4);
    }
    $ready = 0;
    $stay = function (Closure $leave) use (&$ready) { $leave(); $ready++; sleep(60); };
    $end && (new Scheduler(grace: 0.1))->all([
        fn () => $db->run($db->isMysql ? 'SELECT SLEEP(5)' : 'SELECT pg_sleep(5)'),
        fn () => $stay(fn () => [$db->setVariable('dirty'), $db->run($db->isMysql ? "SELECT GET_LOCK('{$_GET['table']}', 0)" : "SELECT pg_advisory_lock(hashtext('{$_GET['table']}'))")]),
        fn () => $stay(fn () => [$db->begin(), $db->run("INSERT INTO {$_GET['table']} (name) VALUES ('lost')")]),
        fn () => $db->run($db->isMysql ? 'SELECT SLEEP(5)' : 'SELECT pg_sleep(5)'),
        function () use (&$ready, $end) { waitUntil(function () use (&$ready) { return $ready === 2; }); $end(); },
    ]);
    PHP);

forEachClient(function (Database $db) use ($fpm, $script) {
    $request = fn (string $end) => json_decode($fpm->get($script, ['client' => $db->client, 'table' => $db->table, 'end' => $end]));
    $states = fn (array $seen) => array_map(fn ($it) => strstr($it, ' '), $seen);
    $first = $request('return');
    show('reused', [distinct($first), array_diff($request('return'), $first)]);
    foreach (['exit', 'fatal', 'tenant'] as $end) {
        $request($end);
        $isFree = $db->isMysql ? "SELECT IS_FREE_LOCK('{$db->table}')" : "SELECT pg_try_advisory_xact_lock(hashtext('{$db->table}'))";
        show("after {$end}", [waitUntil(fn () => $db->admin->query($isFree)->fetchColumn()), $states($request('return'))]);
    }
}, ['mysql', 'pgsql', 'mysqli']);
show('workers that died', $fpm->workerDeaths());
?>
--EXPECT--
reused: [3, []]
after exit: [true, [" clean 0", " clean 0", " clean 0"]]
after fatal: [true, [" clean 0", " clean 0", " clean 0"]]
after tenant: [true, [" clean 0", " clean 0", " clean 0"]]
workers that died: []
