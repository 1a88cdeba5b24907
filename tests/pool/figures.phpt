--TEST--
stats(), dump() and the timeline show how long tasks waited for a connection
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
--FILE--
<?php
require __DIR__ . '/pool.inc';

$db = new Database('mysql');
$scheduler = new Scheduler();
$figures = fn () => array_values(array_intersect_key($scheduler->stats(), array_flip(['turn_waits', 'turn_wait_us', 'longest_turn_wait_us'])));
$db->connection = $db->connect();
$scheduler->all([$db->id(...)]);
show('with no waits', $figures());

foreach (['with no pool' => 1, 'with a pool' => 2] as $name => $max) {
    $max > 1 && $db->pooled($max) && $db->onEach($max);
    [$count, $total] = $figures();
    $path = tempnam(sys_get_temp_dir(), 'trace');
    Scheduler::trace($path, fn () => $db->together(array_fill(0, $max + 2, $db->meet(...)), $max, fn () => usleep(50_000)));
    $now = $figures();
    show($name, [$now[0] - $count, $now[1] - $total >= 100_000, $now[2] >= 50_000 && $now[2] < $now[1]]);
    $events = json_decode(file_get_contents($path), true)['traceEvents'];
    show('in the timeline', count(array_filter($events, fn ($it) => $it['name'] === 'waiting: its turn on a connection' && $it['dur'] >= 50_000)));
    unlink($path);
}
echo Scheduler::dump();
$db->run('CREATE TEMPORARY TABLE mine (id INT)');
echo strstr(Scheduler::dump(), 'Pool');
$db->drop();
?>
--EXPECTF--
with no waits: [0, 0, 0]
with no pool: [2, true, true]
in the timeline: 2
with a pool: [2, true, true]
in the timeline: 2
5 waits for a turn on a database connection: %f s in all, %f s at most
Pool #%d: 2 of 2 connections open
Pool #%d: 2 of 2 connections open. All tasks use one, for a transaction or a session change made outside tasks
