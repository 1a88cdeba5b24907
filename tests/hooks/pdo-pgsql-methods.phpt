--TEST--
PostgreSQL's own PDO methods and large-object streams take turns on their connection
--EXTENSIONS--
pdo_pgsql
--INI--
error_reporting=E_ALL & ~E_DEPRECATED
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$scheduler = new Scheduler();
[$pdo, $other, $channel] = [connectPdo('pgsql'), connectPdo('pgsql'), uniqueName()];
$pdo->exec("LISTEN {$channel}");

section('a driver method is the first call among tasks');
$listener = $scheduler->spawn(fn () => $pdo->pgsqlGetNotify(PDO::FETCH_ASSOC, 5000)['payload'] ?? 'nothing');
$scheduler->spawn(fn () => $other->exec("NOTIFY {$channel}, 'news'"));
echo resultOf($listener), "\n";

section('large objects in a transaction that is open to all');
$pdo->beginTransaction();
$objects = [];
foreach (['a', 'b', 'c'] as $letter) {
    fwrite($objects[$letter] = $pdo->pgsqlLOBOpen($pdo->pgsqlLOBCreate(), 'w+'), str_repeat($letter, 30_000));
}
$read = fn ($object) => fn () => rewind($object) ? count_chars(stream_get_contents($object), 1) : false;
show('read at once', $scheduler->all([...array_map($read, $objects), 'query' => fn () => $pdo->query('SELECT 1')->fetchColumn()]));

$free = function () use (&$objects) {
    unset($objects['c']);
};
show('one is freed beside a read', $scheduler->all([$read($objects['a']), $free]));

rewind($objects['b']);
show('a rollback closes it after the read', $scheduler->all([fn () => strlen(stream_get_contents($objects['b'])), $pdo->rollBack(...)]));
?>
--EXPECT--
-- a driver method is the first call among tasks
"news"
-- large objects in a transaction that is open to all
read at once: {a: {97: 30000}, b: {98: 30000}, c: {99: 30000}, query: 1}
one is freed beside a read: [{97: 30000}, null]
a rollback closes it after the read: [30000, true]
