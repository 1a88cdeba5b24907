--TEST--
Each task sees the outcome of its own last statement, however long it has waited
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

/** Runs `$mine`, lets another task run `$others` to its end, and then asks. */
function afterAnother(Closure $mine, Closure $others, Closure $ask): string
{
    return outcomeWithReason(fn () => inTask(function () use ($mine, $others, $ask) {
        $kept = $mine();
        $scheduler = new Scheduler();
        $scheduler->spawn($others)->await();
        return $ask($kept);
    }));
}

$db = SqlClient::connect('mysqli');
mysqli_report(MYSQLI_REPORT_OFF);
[$link, $table] = [$db->link, $db->newTable()];
$names = explode(' ', 'insert_id affected_rows warning_count field_count errno error sqlstate error_list info');
$properties = fn () => array_map(fn ($name) => [$link->$name, "mysqli_{$name}"($link), empty($link->$name), isset($link->$name)], $names);
$statements = ["INSERT INTO {$table} (name) VALUES ('a'), ('b')", 'SELECT 1 / 0, 2', 'SELECT nothing', "UPDATE {$table} SET name = 'c'"];
$wrong = [];
foreach ($statements as $mine) {
    foreach ($statements as $others) {
        $ask = fn ($before) => [$before === $properties(), $link->real_escape_string(''), $before === $properties()];
        $same = afterAnother(fn () => [$link->query($mine), $properties()][1], fn () => $link->query($others), $ask);
        $same === '[true, "", true]' || $wrong[] = [$mine, $others, $same];
    }
}
show("mysqli's properties", $wrong);
$statement = $link->prepare('SELECT 1');
echo 'a statement that another frees: ', afterAnother(fn () => $link->query($statements[0]), function () use (&$statement) { $statement = null; }, fn () => $link->affected_rows), "\n";
$rows = $link->execute_query('SELECT 1 UNION SELECT 2');
echo 'a result that another fetches: ', afterAnother(fn () => $link->query('SELECT nothing'), $rows->fetch_row(...), fn () => $link->errno), "\n";
echo 'or iterates: ', afterAnother(fn () => $link->query('SELECT nothing'), fn () => [...$rows], fn () => $link->errno), "\n";
echo 'no warnings: ', afterAnother(fn () => $link->query('DO 1'), fn () => $link->query('DO 1 / 0'), fn () => $link->get_warnings()), "\n";
echo 'lost warnings: ', afterAnother(fn () => $link->query('DO 1 / 0'), fn () => $link->query('DO 1'), fn () => $link->get_warnings()), "\n";

foreach (['mysql', 'pgsql'] as $server) {
    echo "PDO {$server}\n";
    $db = new SqlClient($server, $pdo = connectPdo($server, [PDO::ATTR_ERRMODE => PDO::ERRMODE_SILENT]));
    $pdo->setAttribute(PDO::ATTR_ERRMODE, PDO::ERRMODE_SILENT);
    [$table, $another, $wrong] = [$db->newTable(), $db->newTable(), []];
    $calls = [
        fn () => $pdo->query('SELECT nothing'),
        fn () => $pdo->exec('DELETE FROM nowhere'),
        fn () => $pdo->query('SELECT 1'),
        function () use ($pdo) { ($statement = $pdo->prepare('SELECT other'))->execute(); return $statement; },
    ];
    $errors = fn ($result) => [$pdo->errorCode(), $pdo->errorInfo(), $result instanceof PDOStatement ? $result->errorInfo() : null, $pdo->errorInfo()];
    foreach ($calls as $i => $mine) {
        foreach ($calls as $j => $others) {
            $same = afterAnother(fn () => [$result = $mine(), $errors($result)], $others, fn ($kept) => $kept[1] === $errors($kept[0]));
            $same === 'true' || $wrong[] = [$i, $j, $same];
        }
    }
    show('  errors', $wrong);
    $insert = fn () => $db->insert($table, 'a');
    echo '  insert id: ', afterAnother($insert, $insert, fn () => $pdo->lastInsertId()), "\n";
    echo '  by its sequence: ', afterAnother($insert, $insert, fn () => $pdo->lastInsertId("{$table}_id_seq")), "\n";
    echo "  during another's transaction: ", outcome(fn () => inTask(function () use ($pdo, $insert) {
        $insert();
        [$hasBegun, $hasAsked] = [new Scheduler\Deferred(), new Scheduler\Deferred()];
        $other = (new Scheduler())->spawn(fn () => [$pdo->beginTransaction(), $hasBegun->resolve(null), $hasAsked->await(), $pdo->commit()]);
        $hasBegun->await();
        $hasAsked->resolve($pdo->lastInsertId());
        return $other->await()[2];
    })), "\n";
    echo '  with siblings in a transaction: ', outcome(fn () => inTask(function () use ($pdo, $insert) {
        $pdo->beginTransaction();
        $ids = (new Scheduler())->all(array_fill(0, 3, fn () => [$insert(), usleep(20_000), $pdo->lastInsertId()][2]));
        return [$ids, $pdo->commit()];
    })), "\n";
}
echo '  by another sequence: ', afterAnother($insert, $insert, fn () => $pdo->lastInsertId("{$another}_id_seq")), "\n";

$link = connectPgsql();
$quiet = fn (string $word) => fn () => @pg_query($link, "SELECT {$word}");
$error = fn () => strtok(pg_last_error($link), "\n");
echo 'pg_last_error: ', afterAnother($quiet('mine'), $quiet('other'), fn () => [$error(), pg_dbname($link) !== '', $error()][2]), "\n";
echo 'none: ', afterAnother(fn () => pg_query($link, 'SELECT 1'), $quiet('other'), fn () => pg_last_error($link)), "\n";
$drop = fn (string $name) => fn () => pg_query($link, "DROP TABLE IF EXISTS {$name}");
echo 'pg_last_notice: ', afterAnother($drop('mine'), $drop('other'), fn () => pg_last_notice($link)), "\n";
echo 'the unnamed statement: ', afterAnother(fn () => pg_prepare($link, '', 'SELECT 1'), fn () => pg_prepare($link, '', 'SELECT 2'), fn () => pg_execute($link, '', [])), "\n";

$scheduler = new Scheduler();
foreach (SQL_CLIENTS as $name) {
    echo "{$name}\n";
    $db = SqlClient::connect($name);
    $table = $db->newTable();
    $ask = fn () => $db->column($db->server === 'mysql' ? 'SELECT LAST_INSERT_ID()' : 'SELECT lastval()')[0];
    $insert = fn () => $db->insert($table, 'a');
    show('  at once', $scheduler->all(array_fill(0, 3, fn () => [$insert(), $ask()][1])));
    echo '  after a read: ', afterAnother($insert, fn () => $db->names($table), $ask), "\n";
    echo '  after an insert: ', afterAnother($insert, $insert, $ask), "\n";
    if ($db->server === 'mysql') {
        $count = fn (int $below) => [$db->run("SELECT SQL_CALC_FOUND_ROWS id FROM {$table} WHERE id < {$below} LIMIT 1"), usleep(1000), $db->column('SELECT FOUND_ROWS()')[0]][2];
        show('  FOUND_ROWS()', $scheduler->all([fn () => $count(3), fn () => $count(5), fn () => $count(4)]));
        $warn = fn (string $text) => [$db->run("SELECT CAST('{$text}' AS INT) FROM {$table} LIMIT 1"), count($db->column('SHOW WARNINGS'))][1];
        show('  SHOW WARNINGS', $scheduler->all([fn () => $warn('x'), fn () => $warn('1'), fn () => $warn('y')]));
        $db->run("CREATE SEQUENCE {$table}_s");
        $value = fn (string $which) => fn () => $db->column("SELECT {$which} VALUE FOR {$table}_s")[0];
        show('  a sequence', $scheduler->all(array_fill(0, 3, fn () => [$value('NEXT')(), $value('PREVIOUS')()][1])));
        echo '  that another has advanced: ', afterAnother($value('NEXT'), $value('NEXT'), $value('PREVIOUS')), "\n";
        echo '  after a wait: ', afterAnother($insert, $insert, fn () => $db->column('SELECT ROW_COUNT()')), "\n";
    }
}

// As Doctrine's driver does it.
$send = fn (string $sql) => [pg_send_query($db->link, $sql), $result = pg_get_result($db->link), pg_get_result($db->link), $result][3];
show('with a DEALLOCATE between', $scheduler->all(array_fill(0, 3, function () use ($db, $send, $table) {
    pg_prepare($db->link, $name = uniqueName(), "INSERT INTO {$table} (name) VALUES ('a')");
    pg_execute($db->link, $name, []);
    $send("DEALLOCATE {$name}");
    return pg_fetch_result($send('SELECT LASTVAL()'), 0, 0);
})));
?>
--EXPECT--
mysqli's properties: []
a statement that another frees: 2
a result that another fetches: 1054
or iterates: 1054
no warnings: false
lost warnings: Error: This call refers to the task's previous statement, but another task has used the connection since
PDO mysql
  errors: []
  insert id: "1"
  by its sequence: "3"
  during another's transaction: "5"
  with siblings in a transaction: [["6", "7", "8"], true]
PDO pgsql
  errors: []
  insert id: "1"
  by its sequence: "3"
  during another's transaction: "5"
  with siblings in a transaction: [["6", "7", "8"], true]
  by another sequence: Error: The insert id is lost, because another task inserted on the connection since this one did
pg_last_error: "ERROR:  column \"mine\" does not exist"
none: ""
pg_last_notice: "NOTICE:  table \"mine\" does not exist, skipping"
the unnamed statement: Error: This call refers to the task's previous statement, but another task has used the connection since
PDO MySQL
  at once: ["1", "2", "3"]
  after a read: "4"
  after an insert: Error: The insert id is lost, because another task inserted on the connection since this one did
  FOUND_ROWS(): ["2", "4", "3"]
  SHOW WARNINGS: [1, 0, 1]
  a sequence: ["1", "2", "3"]
  that another has advanced: Error: The insert id is lost, because another task inserted on the connection since this one did
  after a wait: Error: This call refers to the task's previous statement, but another task has used the connection since
mysqli
  at once: ["1", "2", "3"]
  after a read: "4"
  after an insert: Error: The insert id is lost, because another task inserted on the connection since this one did
  FOUND_ROWS(): ["2", "4", "3"]
  SHOW WARNINGS: [1, 0, 1]
  a sequence: ["1", "2", "3"]
  that another has advanced: Error: The insert id is lost, because another task inserted on the connection since this one did
  after a wait: Error: This call refers to the task's previous statement, but another task has used the connection since
PDO pgsql
  at once: ["1", "2", "3"]
  after a read: "4"
  after an insert: Error: The insert id is lost, because another task inserted on the connection since this one did
pgsql
  at once: ["1", "2", "3"]
  after a read: "4"
  after an insert: Error: The insert id is lost, because another task inserted on the connection since this one did
with a DEALLOCATE between: ["7", "8", "9"]
