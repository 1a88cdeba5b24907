--TEST--
The recipes for pools and cancelled queries in the docs do what they say, also through PgBouncer and with PDO's subclasses
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
redis
--FILE--
<?php
require __DIR__ . '/pool.inc';

/** Runs the page's block that has this text, and gives its variables. */
function recipe(string $page, string $text, array $variables): array
{
    preg_match_all('/```php\n(.*?)```/s', file_get_contents(__DIR__ . "/../../docs/{$page}.md"), $blocks);
    extract($variables + ['scheduler' => new Scheduler(), 'user' => 'test', 'password' => 'test']);
    eval(current(array_filter($blocks[1], fn ($block) => str_contains($block, $text))));

    return get_defined_vars();
}

ini_set('fiber_scheduler.cancel_ms', '30000');
ini_set('mysqli.default_port', databasePort('mysql'));
foreach (['mysql' => 'mysql', 'pgsql' => 'pgsql', 'pgbouncer' => 'pgsql'] as $server => $driver) {
    $db = new Database($driver);
    $dsn = "{$driver}:host=127.0.0.1;port=" . databasePort($server) . ';dbname=test';
    $class = class_exists($subclass = 'Pdo\\' . ucfirst($driver)) ? $subclass : PDO::class;
    // Before 1.21, PgBouncer loses track of native prepares.
    $connect = fn () => new $class($dsn, 'test', 'test', [PDO::ATTR_EMULATE_PREPARES => true]);
    echo "{$server}\n";
    if ($server !== 'pgbouncer') {
        $slow = ['dsn' => $dsn, 'slowOrders' => $db->meetingSql("'orders'"), 'slowUsers' => $db->meetingSql("'users'")];
        [$after] = $db->together([fn () => recipe('connections', '$slowOrders', $slow)], count: 2);
        show('  two overlap', [$after['orders'][0][0], $after['users'][0][0]]);
    }

    $pdo = $db->connection = $connect();
    Scheduler\Pool::behind($pdo, $connect, 3);
    $write = fn (string $name, string $end) => fn () => [$db->begin(), $db->insert($name), $db->meet(), $pdo->$end()];
    $db->together([$write('a', 'commit'), $write('b', 'rollBack'), $write('c', 'commit')]);
    show('  transactions', $db->takeNames());
    $queries = ['pdo' => $pdo, 'slow' => $db->isMysql ? 'SELECT SLEEP(60)' : 'SELECT pg_sleep(60)', 'cheap' => "SELECT 'cheap'"];
    show('  deadlines', (new Scheduler())->all(array_fill(0, 3, fn () => recipe('cancellation', '$cheap', $queries)['report'][0][0])));
    unset($pdo, $write, $queries, $after);
    $db->drop();
}

$db = new Database('mysql');
$objects = ['pdo' => $db->connect(), 'mysqli' => connectMysqli()];
$dsn = 'mysql:host=127.0.0.1;port=' . databasePort('mysql') . ';dbname=test';
recipe('connections', 'ATTR_PERSISTENT', $objects + ['dsn' => $dsn, 'host' => '127.0.0.1', 'database' => 'test']);
foreach ($objects as $name => $db->connection) {
    show("persistent siblings of \${$name}", distinct($db->onEach(4)));
}
$db->drop();

connectRedis()->mset(array_combine($keys = [uniqueName(), uniqueName()], ['a', 'b']));
['values' => $values] = recipe('connections', '$pool->with', ['keys' => $keys]);
show('lending', [$values[0], $values[1]]);
?>
--EXPECT--
mysql
  two overlap: ["orders", "users"]
  transactions: ["a", "c"]
  deadlines: ["cheap", "cheap", "cheap"]
pgsql
  two overlap: ["orders", "users"]
  transactions: ["a", "c"]
  deadlines: ["cheap", "cheap", "cheap"]
pgbouncer
  transactions: ["a", "c"]
  deadlines: ["cheap", "cheap", "cheap"]
persistent siblings of $pdo: 4
persistent siblings of $mysqli: 4
lending: ["a", "b"]
