--TEST--
Standing::stateOf() tells rules the state of the running code's connection (MySQL, PostgreSQL)
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
--FILE--
<?php
use Scheduler\Internal\Standing;

require __DIR__ . '/../support/core.php';
require __DIR__ . '/../support/databases.php';

$scheduler = new Scheduler();
$clients = [
    'mysqli' => [connectMysqli(...), 'DO SLEEP(600)'],
    'PDO MySQL' => [fn () => connectPdo('mysql'), 'DO SLEEP(600)'],
    'PDO pgsql' => [fn () => connectPdo('pgsql'), 'SELECT pg_sleep(600)'],
];
foreach ($clients as $name => [$connect, $slow]) {
    $db = $connect();
    Scheduler\Pool::behind($db, $connect, 3);
    $states = [Standing::stateOf($db)];
    [$begun, $done] = [new Scheduler\Deferred(), new Scheduler\Deferred()];
    $scheduler->all([
        function () use ($db, $begun, $done, &$states) {
            $db->query('BEGIN');
            $begun->resolve();
            $done->await();
            $states[] = Standing::stateOf($db);
            $db->query('ROLLBACK');
        },
        // The original is taken, so this one's transaction is on a sibling.
        function () use ($scheduler, $db, $slow, $begun, $done, &$states) {
            $begun->await();
            $db->query('BEGIN');
            // On a stalled machine, a deadline can pass before the query is sent.
            for ($tries = 0; $tries < 20 && Standing::stateOf($db) === 'transaction'; $tries++) {
                outcome(fn () => $scheduler->timeout(0.05, fn () => $db->query($slow)));
            }
            $states[] = Standing::stateOf($db);
            $db instanceof PDO ? $db->exec('ROLLBACK') : $db->query('ROLLBACK');
            $done->resolve();
        },
    ]);
    show($name, [...$states, Standing::stateOf($db)]);
}

$db = connectMysqli();
$db->autocommit(false);
show('without autocommit', Standing::stateOf($db));
$db->close();
show('no connection', array_map(fn ($it) => Standing::stateOf($it), [$db, null, 'text', new stdClass()]));
--EXPECT--
mysqli: ["idle", "lost", "transaction", "idle"]
PDO MySQL: ["idle", "lost", "transaction", "idle"]
PDO pgsql: ["idle", "lost", "transaction", "idle"]
without autocommit: "chained"
no connection: [null, null, null, null]
