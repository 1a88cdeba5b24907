--TEST--
Unbuffered results, several result sets, bulk loads and questions about the last statement stay with their task
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
--INI--
mysqli.allow_local_infile=1
error_reporting=E_ALL & ~E_DEPRECATED
--FILE--
<?php
require __DIR__ . '/pool.inc';

const BUFFERED = 1000, LOCAL_INFILE = 1001;

$three = fn (Closure $job) => array_map(fn ($number) => fn () => $job($number), [1, 2, 3]);

forEachClient(function (Database $db, Scheduler $scheduler) use ($three) {
    $isPdo = $db->client !== 'mysqli';
    Scheduler\Pool::behind($link = $db->connection = $db->connect([LOCAL_INFILE => true]), fn () => $db->connect([LOCAL_INFILE => true]), 3);

    $slowly = function (int $number) use ($db, $link, $isPdo) {
        $sql = $db->meetingSql("{$number} * seq") . ', seq_1_to_3';
        $rows = [];
        foreach ($isPdo ? $link->query($sql, PDO::FETCH_ASSOC) : $link->query($sql, MYSQLI_USE_RESULT) as $row) {
            usleep(1000);
            $rows[] = (int) current($row);
        }
        return $rows;
    };
    $isPdo && $link->setAttribute(BUFFERED, false);
    $bystander = fn () => [usleep(500), (int) $db->value('SELECT 7')][1];
    show('unbuffered', $db->together([...$three($slowly), $bystander], count: 3));
    $unread = $db->onSibling(fn () => $isPdo ? $link->query('SELECT seq FROM seq_1_to_3') : $link->query('SELECT seq FROM seq_1_to_3', MYSQLI_USE_RESULT));
    show('others go round one that is unread', distinct($db->together(array_fill(0, 6, $db->meet(...)), count: 2)));
    show('and it keeps its rows', array_map(intval(...), array_column(iterator_to_array($unread), 'seq')));
    unset($unread);
    $isPdo && $link->setAttribute(BUFFERED, true);

    $sets = function (int $number) use ($db, $link, $isPdo) {
        $db->meet();
        $sql = "SELECT {$number}; SELECT {$number} * 10";
        $result = $isPdo ? $link->query($sql) : $link->multi_query($sql);
        $values = [];
        do {
            usleep(1000);
            $values[] = (int) ($isPdo ? $result->fetchAll(PDO::FETCH_COLUMN)[0] : $link->store_result()->fetch_column());
        } while ($isPdo ? $result->nextRowset() : $link->next_result());
        return $values;
    };
    $isPdo && $link->setAttribute(PDO::ATTR_EMULATE_PREPARES, true);
    show('several result sets', $db->together($three($sets)));
    $isPdo && $link->setAttribute(PDO::ATTR_EMULATE_PREPARES, $db->client === 'mysql');

    $load = function (int $number) use ($db) {
        file_put_contents($path = tempnam(sys_get_temp_dir(), 'rows'), "a{$number}\nb{$number}\n");
        $db->meet();
        $sql = "LOAD DATA LOCAL INFILE '{$path}' INTO TABLE {$db->table} (name)";
        $db->connection instanceof PDO ? $db->connection->exec($sql) : $db->run($sql);
        unlink($path);
    };
    $db->together($three($load));
    show('LOAD DATA', $db->takeNames());

    $found = function (int $number) use ($db, $link) {
        $db->meet();
        $db->column("SELECT SQL_CALC_FOUND_ROWS seq FROM seq_1_to_{$number}0 LIMIT 1");
        usleep(1000);
        $statement = $link->prepare('SELECT FOUND_ROWS()');
        $statement->execute();
        return (int) $db->rows($statement)[0];
    };
    show('FOUND_ROWS()', $db->together([...$three($found), ...$three($found)], count: 3));
}, ['mysql', 'mysql native', 'mysqli']);

forEachClient(function (Database $db, Scheduler $scheduler) use ($three) {
    $db->pooled(3);
    $own = function (int $number) use ($db) {
        $db->meet();
        $db->insert("n{$number}");
        $db->value('SELECT 1');
        return $db->value("SELECT name FROM {$db->table} WHERE id = " . $db->value($db->isMysql ? 'SELECT LAST_INSERT_ID()' : 'SELECT lastval()'));
    };
    show('the insert id in SQL', $db->together($three($own)));
});

forEachClient(function (Database $db, Scheduler $scheduler) use ($three) {
    $db->pooled(3);
    $copy = function (int $number) use ($db) {
        $db->begin();
        $db->meet();
        $db->connection->pgsqlCopyFromArray($db->table, ["a{$number}", "b{$number}"], "\t", '\\N', 'name');
        $seen = $db->connection->pgsqlCopyToArray("(SELECT name FROM {$db->table} WHERE name LIKE '%{$number}')");
        $number === 2 ? $db->connection->rollBack() : $db->connection->commit();
        return implode(' ', array_map(trim(...), $seen));
    };
    show('COPY', [$db->together($three($copy)), $db->takeNames()]);

    $cursor = $db->connection->prepare('SELECT generate_series(1, 3)', [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL]);
    show('a cursor that has moved', $db->onSibling(fn () => [$cursor->execute(), $cursor->fetch(PDO::FETCH_NUM, PDO::FETCH_ORI_LAST)][1]));
}, ['pgsql', 'pgsql emulated']);

$db = new Database('mysqli');
$db->pooled(3);
$link = $db->connection;
$async = function () use ($link) {
    $link->query('SELECT 5', MYSQLI_ASYNC);
    [$ready, $failed, $rejected] = [[$link], [], []];
    return mysqli_poll($ready, $failed, $rejected, 20) ? $link->reap_async_query()->fetch_column() : 'not seen';
};
$scheduler = new Scheduler();
show('MYSQLI_ASYNC', $scheduler->all([$async, fn () => [$db->setVariable('x'), outcome($async)][1]]));
$long = $link->prepare("INSERT INTO {$db->table} (name) VALUES (?)");
$db->onSibling(function () use ($long) {
    $nothing = null;
    $long->bind_param('b', $nothing);
    array_map(fn ($part) => [$long->send_long_data(0, $part), usleep(1000)], ['long ', 'data']);
    $long->execute();
});
show('send_long_data()', $db->takeNames());
unset($link, $long, $async);
$db->drop();
?>
--EXPECT--
unbuffered: [[1, 2, 3], [2, 4, 6], [3, 6, 9], 7]
others go round one that is unread: 2
and it keeps its rows: [1, 2, 3]
several result sets: [[1, 10], [2, 20], [3, 30]]
LOAD DATA: ["a1", "a2", "a3", "b1", "b2", "b3"]
FOUND_ROWS(): [10, 20, 30, 10, 20, 30]
the insert id in SQL: ["n1", "n2", "n3"]
COPY: [["a1 b1", "a2 b2", "a3 b3"], ["a1", "a3", "b1", "b3"]]
a cursor that has moved: [3]
MYSQLI_ASYNC: ["5", "throws Error"]
send_long_data(): ["long data"]
