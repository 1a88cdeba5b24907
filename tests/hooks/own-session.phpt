--TEST--
A task that has changed its session shares it with its children only
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

ini_set('error_log', $log = temporaryFile());
$scheduler = new Scheduler();

/** The order in which the connection is used after `$change`: by a child, by its task, and by an unrelated task. */
function order(SqlClient $db, Closure $change): string
{
    [$scheduler, $events, $changed] = [new Scheduler(), [], new Scheduler\Deferred()];
    $use = function (string $who) use ($db, &$events) { $db->column('SELECT 1'); $events[] = $who; };
    $scheduler->all([
        function () use ($scheduler, $change, $changed, $use) {
            $change();
            $changed->resolve(null);
            $scheduler->yield();
            $scheduler->spawn(fn () => $use('child'))->await();
            $use('own');
        },
        fn () => [$changed->await(), $use('other')],
    ], timeout: PATIENCE);
    return $events === ['child', 'own', 'other'] ? 'kept' : 'shared';
}

foreach (SQL_CLIENTS as $name) {
    $db = SqlClient::connect($name);
    [$lock, $isMysql] = [random_int(1, 1 << 30), $db->server === 'mysql'];
    $temporary = fn (string $table) => "CREATE TEMPORARY TABLE {$table} (a int)";
    $cases = [
        'kept' => [
            ['SET NAMES ' . ($isMysql ? 'utf8mb4' : "'utf8'")],
            [$temporary('a')],
            [$db->locking($lock + 1)],
            ...$isMysql ? [['SELECT @a := 1'], ['USE information_schema', 'USE ' . $db->column('SELECT DATABASE()')[0]]]
                : [["SELECT set_config('a.b', 'c', false)"], ['LISTEN a', 'LISTEN b', 'UNLISTEN a']],
        ],
        'shared' => [
            ['SELECT 1'],
            ['SET nonsense nonsense'],
            [$temporary('b'), 'DROP TABLE b'],
            [$db->locking($lock), $db->unlocking($lock)],
            $isMysql ? ['SET TRANSACTION READ ONLY', 'BEGIN', 'COMMIT'] : ['LISTEN c', 'UNLISTEN *'],
        ],
    ];
    $wrong = [];
    foreach ($cases as $expected => $all) {
        foreach ($all as $statements) {
            $change = fn () => array_map(fn ($sql) => outcome(fn () => @$db->run($sql) && true), $statements);
            order($db, $change) === $expected || $wrong[] = $statements;
        }
    }
    show($name, $wrong);

    $set = fn (SqlClient $db, string $value) => $db->run($isMysql ? "SET @v = '{$value}'" : "SET a.v = '{$value}'");
    $get = fn (SqlClient $db) => $db->column($isMysql ? 'SELECT @v' : 'SHOW a.v')[0];
    $own = fn (string $value) => fn () => [$set($db, $value), usleep(1000), $get($db)][2];
    show('  each its own', $scheduler->all([$own('a'), $own('b'), $own('c')]));
    show('  what is left stays', $get($db));

    $scheduler->spawn(function () use ($scheduler, $name, $set, &$new) {
        $connected = SqlClient::connect($name);
        $set($connected, 'set-up');
        $new = $connected;
        $scheduler->sleep(3600);
    });
    runUntil($scheduler, 'it has connected', function () use (&$new) { return $new !== null; });
    show('  set-up', inTask(fn () => $get($new)));
    $new = null;

    $changed = new Scheduler\Deferred();
    $other = $scheduler->spawn(fn () => [$changed->await(), $get($db)]);
    echo '  waiting for an unrelated task: ', outcome(fn () => inTask(fn () => [$set($db, 'd'), $changed->resolve(null), $other->await()])), "\n";
}

$db = SqlClient::connect('mysqli');
echo 'select_db: ', order($db, fn () => $db->link->select_db('information_schema')), "\n";
echo 'set_charset: ', order($db, fn () => $db->link->set_charset('latin1')), "\n";
$statement = $db->link->prepare('SET @a = ?');
echo 'prepared before: ', order($db, fn () => $statement->execute([1])), "\n";
echo 'in a stand-in: ', outcome(fn () => $scheduler->timeout(PATIENCE, fn () => [$db->run('SET @a = 2'), (new Scheduler(background: true))->spawn(fn () => $db->column('SELECT @a'))->await()][1])), "\n";

$task = $scheduler->spawn(function () use ($db, &$isSet) { $isSet = $db->run('SET @a = 3'); sleep(3600); });
runUntil($scheduler, 'it is set', function () use (&$isSet) { return $isSet; });
echo 'cannot park: ', strstr(thrownBy(fn () => inTask(fn () => beneathUnsafeFrame(fn () => $db->run('DO 1'))))->getMessage(), 'is using it'), "\n";
$task->cancel();

inTask(fn () => outcome(fn () => $scheduler->timeout(0.001, fn () => [$scheduler->shield(fn () => $db->run($db->locking($lock))), sleep(3600)])));
echo strstr(file_get_contents($log), 'A session lock');
?>
--EXPECT--
PDO MySQL: []
  each its own: ["a", "b", "c"]
  what is left stays: "c"
  set-up: "set-up"
  waiting for an unrelated task: throws DeadlockError
mysqli: []
  each its own: ["a", "b", "c"]
  what is left stays: "c"
  set-up: "set-up"
  waiting for an unrelated task: throws DeadlockError
PDO pgsql: []
  each its own: ["a", "b", "c"]
  what is left stays: "c"
  set-up: "set-up"
  waiting for an unrelated task: throws DeadlockError
pgsql: []
  each its own: ["a", "b", "c"]
  what is left stays: "c"
  set-up: "set-up"
  waiting for an unrelated task: throws DeadlockError
select_db: kept
set_charset: kept
prepared before: kept
in a stand-in: ["2"]
cannot park: is using it and has changed its session. Spawn a task for the call, make it before, or give it a connection of its own
A session lock is released, because the code that took it was stopped by a deadline or a cancellation
