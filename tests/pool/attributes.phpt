--TEST--
Attributes, options and subclasses hold on every connection of a pool, in every error mode
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
openssl
--FILE--
<?php
require __DIR__ . '/pool.inc';

use Scheduler\Pool;

final class CountingPdo extends PDO
{
    public int $queries = 0;

    public function query(string $query, ?int $fetchMode = null, mixed ...$arguments): PDOStatement|false
    {
        $this->queries++;
        return parent::query($query);
    }
}

final class OwnStatement extends PDOStatement
{
    protected function __construct(public readonly PDO $owner) {}
}

final class OwnMysqli extends mysqli {}

forEachClient(function (Database $db, Scheduler $scheduler) {
    $driver = $db->isMysql ? 'mysql' : 'pgsql';
    $pdo = $db->connection = new CountingPdo("{$driver}:host=127.0.0.1;port=" . databasePort($driver) . ';dbname=test', 'test', 'test');
    $pdo->setAttribute(PDO::ATTR_CASE, PDO::CASE_UPPER);
    $pdo->setAttribute(PDO::ATTR_STATEMENT_CLASS, [OwnStatement::class, [$pdo]]);
    $pdo->setAttribute(PDO::ATTR_EMULATE_PREPARES, $emulates = $db->isMysql === ($db->client === 'mysql native'));
    Pool::behind($pdo, $db->connect(...), 3);
    $pdo->setAttribute(PDO::ATTR_DEFAULT_FETCH_MODE, PDO::FETCH_ASSOC);
    $look = function () use ($db, $pdo, $emulates) {
        $statement = $pdo->query($db->meetingSql('id'));
        return describe([$statement->fetch(), $statement->owner === $pdo, $pdo->getAttribute(PDO::ATTR_EMULATE_PREPARES) == $emulates]);
    };
    $onEach = fn (Closure $job) => implode(' | ', array_unique($db->together(array_fill(0, 3, $job))));
    echo 'set before and after: ', $onEach($look), "\n";
    show('the subclass saw each query', $pdo->queries);
    $scheduler->spawn(fn () => $pdo->setAttribute(PDO::ATTR_CASE, PDO::CASE_LOWER))->await();
    echo 'set by a task: ', $onEach($look), ' ', describe($pdo->getAttribute(PDO::ATTR_CASE) === PDO::CASE_LOWER), "\n";

    $briefly = function () use ($db, $pdo) {
        $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_SILENT);
        $db->meet();
        $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_EXCEPTION);
    };
    $db->together([$briefly], meanwhile: fn () => show('set for one query, and others still throw', fails(fn () => $pdo->query('nonsense'))));

    $fail = fn (string $table) => function () use ($db, $pdo, $table) {
        $db->meet();
        try {
            $result = @$pdo->exec("DELETE FROM {$table}");
            $warned = str_contains(error_get_last()['message'] ?? '', $table);
        } catch (PDOException $error) {
            return str_contains($error->getMessage(), $table) ? 'thrown' : 'mixed up';
        }
        usleep(1000);
        return $result === false && str_contains($pdo->errorInfo()[2], $table) ? ($warned ? 'warned' : 'silent') : 'mixed up';
    };
    foreach ([PDO::ERRMODE_SILENT, PDO::ERRMODE_WARNING, PDO::ERRMODE_EXCEPTION] as $mode) {
        $pdo->setAttribute(PDO::ATTR_ERRMODE, $mode);
        show('errors', $db->together(array_map($fail, ['missing_a', 'missing_b', 'missing_c'])));
    }
}, array_diff(Database::CLIENTS, ['mysqli']));

section('mysqli, made before it connects and used through functions');
$db = new Database('mysqli');
$link = $db->connection = new OwnMysqli();
Pool::behind($link, $db->connect(...), 3);
$link->options(MYSQLI_OPT_INT_AND_FLOAT_NATIVE, 1);
$link->real_connect('127.0.0.1', 'test', 'test', 'test', databasePort('mysql'));
show('options', $db->together(array_fill(0, 3, fn () => mysqli_fetch_row(mysqli_query($link, $db->meetingSql('id')))[0])));
mysqli_report(MYSQLI_REPORT_OFF);
$outcomes = fn (int $count) => function () use ($db, $link, $count) {
    $db->meet();
    mysqli_query($link, "INSERT INTO {$db->table} (name) VALUES " . implode(',', array_fill(0, $count, "('x')")));
    usleep(1000);
    $affected = [$link->affected_rows, mysqli_affected_rows($link), empty($link->error)];
    $link->query("DELETE FROM missing_{$count}");
    usleep(1000);
    return [...$affected, $link->errno, substr($link->error, 12, 9), mysqli_error($link) === $link->error, empty($link->error)];
};
array_map(fn ($it) => show('outcomes', $it), $db->together(array_map($outcomes, [1, 2, 3])));
mysqli_report(MYSQLI_REPORT_ERROR | MYSQLI_REPORT_STRICT);
$db->drop();

section('TLS and an init command');
$db = new Database('mysql');
$connect = fn () => connectSecurePdo('mysql', [1002 => "SET @mark = 'init'"]);
Pool::behind($db->connection = $connect(), $connect, 3);
$db->connection->setAttribute(PDO::ATTR_STRINGIFY_FETCHES, true);
$look = fn () => [$db->column($db->meetingSql('id')), $db->variable(), $db->connection->query("SHOW STATUS LIKE 'Ssl_cipher'")->fetchColumn(1) !== ''];
show('on each', array_unique($db->together(array_fill(0, 3, $look)), SORT_REGULAR));
$db->drop();
?>
--EXPECT--
set before and after: [{ID: 1}, true, true]
the subclass saw each query: 3
set by a task: [{id: 1}, true, true] true
set for one query, and others still throw: true
errors: ["silent", "silent", "silent"]
errors: ["warned", "warned", "warned"]
errors: ["thrown", "thrown", "thrown"]
-- mysqli, made before it connects and used through functions
options: [1, 1, 1]
outcomes: [1, 1, true, 1146, "missing_1", true, false]
outcomes: [2, 2, true, 1146, "missing_2", true, false]
outcomes: [3, 3, true, 1146, "missing_3", true, false]
-- TLS and an init command
on each: [[["1"], "init", true]]
