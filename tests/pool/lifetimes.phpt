--TEST--
A pool ends with its connection, and statements, calls and forked children survive that
--EXTENSIONS--
pdo_pgsql
pcntl
--FILE--
<?php
// MySQL's clients run too, where PHP has them.
require __DIR__ . '/pool.inc';

use Scheduler\Pool;

forEachClient(function (Database $db, Scheduler $scheduler) {
    $db->pooled(3);
    unset($db->pool);
    $ids = $db->onEach(3);
    $watched = WeakReference::create($db->connection);
    unset($db->connection);
    show('dropping the connection closes all', [$watched->get(), $db->awaitEnd(...$ids)]);

    $owner = new stdClass();
    $owner->link = $db->connection = $db->connect();
    Pool::behind($owner->link, function () use ($owner, $db) { return $db->connect(); }, 3);
    $ids = $db->onEach(3);
    gc_collect_cycles();
    show('the collector leaves a pool in use', array_diff($db->onEach(3), $ids));
    $owner->statement = $db->onSibling(fn () => $db->connection->prepare('SELECT 1'));
    unset($owner, $db->connection);
    gc_collect_cycles();
    show('and frees one in a cycle', $db->awaitEnd(...$ids));

    $db->pooled(3);
    $result = $db->onSibling(fn () => $db->connection->query('SELECT 1 AS one'));
    $statement = $db->onSibling(fn () => $db->connection->prepare('SELECT 2'));
    unset($db->connection);
    show('a result outlives it', (int) iterator_to_array($result)[0]['one']);
    $outcome = fails(fn () => $statement->execute()) ? 'closed' : $db->rows($statement)[0];
    show('a statement does as with no pool', $outcome === ($statement instanceof PDOStatement ? '2' : 'closed'));
    attempt('with()', fn () => $db->pool->with(fn () => 1));
    $db->pool->close();
    unset($result, $statement);

    section('close()');
    $original = $db->pooled(3);
    $job = fn (string $name) => function () use ($db, $name) {
        $db->begin();
        $id = $db->meet();
        $db->insert($name);
        $db->connection->commit();
        return $id;
    };
    $ids = $db->together(array_map($job, ['a', 'b', 'c', 'd']), count: 3, meanwhile: $db->pool->close(...));
    show('lets calls and transactions finish', [$db->takeNames(), $db->awaitEnd(...array_diff($ids, [$original]))]);
    show('and the original goes on alone', array_unique($db->together(array_fill(0, 3, $db->meet(...)), count: 1)) == [$original]);

    $db->pooled(3, function () use ($db) {
        $db->pool->close();
        return $db->connect();
    });
    show('inside $create', distinct($db->together(array_fill(0, 3, $db->meet(...)), 1, fn () => waitUntil(fn () => $db->created))));

    if ($db->client === 'mysqli') {
        $db->pooled(3);
        $outcomes = $db->together(array_fill(0, 5, fn () => outcome(fn () => $db->meet('1'))), 3, $db->connection->close(...));
        sort($outcomes);
        $outcomes === ['"1"', '"1"', 'throws ClosedException', 'throws Error', 'throws Error'] || show('mysqli::close()', $outcomes);
    }

    section('fork');
    $original = $db->pooled(3);
    $ids = $db->onEach(3);
    if (($child = pcntl_fork()) === 0) {
        $own = $scheduler->spawn(fn () => [$db->setVariable('child'), $db->id()][1])->await();
        $db->pool->close();
        // An exit would close the original, as it does with no pool.
        pcntl_exec('/bin/sh', ['-c', in_array($own, $ids) ? 'exit 1' : 'exit 0']);
    }
    pcntl_waitpid($child, $status);
    show("the child leaves its parent's siblings alone", [pcntl_wexitstatus($status), array_diff($db->onEach(3), $ids)]);
});

section('persistent twins');
forEachClient(function (Database $db, Scheduler $scheduler) {
    [$first, $db->connection] = array_map(fn () => $db->connect([PDO::ATTR_PERSISTENT => 'twins']), [1, 2]);
    Scheduler\Pool::behind($first, $db->connect(...), 2);
    $db->onSibling(function () use ($db, &$first) {
        $db->begin();
        $first = null;
        $db->insert('undone');
        $db->connection->rollBack();
    });
    show('keep the pool, and a transaction in it', [$db->takeNames(), distinct($db->onEach(2))]);
}, ['mysql', 'pgsql']);
?>
--EXPECT--
dropping the connection closes all: [null, true]
the collector leaves a pool in use: []
and frees one in a cycle: true
a result outlives it: 1
a statement does as with no pool: true
with(): throws ClosedException
-- close()
lets calls and transactions finish: [["a", "b", "c", "d"], true]
and the original goes on alone: true
inside $create: 1
-- fork
the child leaves its parent's siblings alone: [0, []]
-- persistent twins
keep the pool, and a transaction in it: [[], 2]
