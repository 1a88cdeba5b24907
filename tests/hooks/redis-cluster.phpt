--TEST--
RedisCluster parks only its task, on three nodes and while a slot moves
--EXTENSIONS--
pcntl
redis
--FILE--
<?php
require __DIR__ . '/support/hooks.php';
require __DIR__ . '/../support/RedisNodes.php';

/** Holds a pop from a list of the token's name, on one of the nodes. */
final class NodeLatch implements Latch
{
    private ?array $lists = [];

    public function __construct(private readonly RedisNodes $nodes, private readonly int $node, private readonly string $tag) {}

    public function pop(RedisCluster $cluster, string $token): string
    {
        $list = $this->tag . uniqueName();
        $this->lists === null ? $this->push($list, $token) : $this->lists[$list] = $token;

        return $cluster->blPop([$list], 0)[1];
    }

    public function arrived(): int
    {
        return substr_count($this->nodes->ask($this->node, 'CLIENT', 'LIST'), ' flags=b ');
    }

    public function open(): void
    {
        [$lists, $this->lists] = [$this->lists ?? [], null];
        array_map($this->push(...), array_keys($lists), $lists);
    }

    private function push(string $list, string $token): void
    {
        $this->nodes->ask($this->node, 'RPUSH', $list, $token);
    }
}

$nodes = new RedisNodes(hasReplica: true);
$popping = fn (int $node, bool $isPersistent) => new BlockingCall(
    latch: fn () => new NodeLatch($nodes, $node, RedisNodes::TAGS[$node]),
    client: fn () => $nodes->connect($isPersistent),
    call: fn (RedisCluster $cluster, NodeLatch $latch, string $token) => $latch->pop($cluster, $token),
    close: fn (RedisCluster $cluster) => $cluster->close(),
    shared: true,
);
$calls = ['blPop' => $popping(1, false), 'persistent' => $popping(2, true)];
showEndings($calls);
showContract($calls);

$cluster = $nodes->connect();
$pairs = ['{a}key' => 'a', '{b}key' => 'b', '{c}key' => 'c'];
$keys = array_keys($pairs);
$readAll = fn () => $cluster->mget($keys);
$sorted = fn (array $list) => sort($list) ? $list : null;
showParity([
    'several nodes' => fn () => [$cluster->mset($pairs), $readAll(), $sorted($cluster->keys('*key'))],
    'MULTI' => fn () => $cluster->multi()->get('{a}key')->get('{b}key')->get('{c}key')->exec(),
    'a WATCH that fails' => fn () => [$cluster->watch('{a}n'), $nodes->ask(2, 'INCR', '{a}n') > 0, $cluster->multi()->get('{a}key')->exec()],
    'an error reply' => fn () => [$cluster->lPush('{a}key', 'x'), $cluster->getLastError()],
    'a cursor' => fn () => [$cluster->hSet('{a}hash', 'f', 'v') && false, $cursor = null, $cluster->hScan('{a}hash', $cursor), $cursor],
    'a warning' => fn () => $cluster->ping(['127.0.0.1', 1]),
    'the client times out' => fn () => (new RedisCluster(null, $nodes->seeds(), 0, 0.02))->blPop(['{a}empty'], 0),
    'refused' => fn () => new RedisCluster(null, ['127.0.0.1:' . refusingPort()]),
]);

$scheduler = new Scheduler();
ini_set('error_log', '/dev/null');
// Cancels a call once the node holds it.
$cut = function (int $node, Closure $call) use ($scheduler, $nodes) {
    runUntil($scheduler, 'earlier calls have gone', fn () => (new NodeLatch($nodes, $node, ''))->arrived() === 0);
    $task = $scheduler->spawn($call);
    runUntilHeld($scheduler, new NodeLatch($nodes, $node, ''), $task);
    $task->cancel();

    return resultOf($task);
};

section('another task reads during a MULTI');
$begin = fn () => [$cluster->multi()->set('{a}key', 'A')->set('{b}key', 'B'), usleep(1000)];
show('return', $scheduler->all([$begin, $readAll])[1]);
$giveUp = fn () => outcome(fn () => $scheduler->timeout(0.001, fn () => [$scheduler->shield($begin), sleep(3600)]));
show('a deadline outside tasks', [$giveUp(), $readAll()]);
show('a deadline that a task catches', inTask(fn () => [$giveUp(), inTask($readAll), $giveUp(), $readAll()]));
show('exec', $scheduler->all([fn () => [$begin(), $cluster->exec()][1], $readAll]));

section('a WATCH on a persistent object that is gone');
inTask(fn () => $nodes->connect(true)->watch('{a}n'));
$nodes->ask(2, 'INCR', '{a}n');
show('the next MULTI', $nodes->connect(true)->multi()->get('{a}key')->exec());

section('a slot that moves');
ini_set('redis.clusters.cache_slots', '1');
$cached = $nodes->connect();
$cluster->set('{moves}key', 'moving');
$from = array_key_first(array_filter([0, 1, 2], fn (int $node) => $nodes->ask($node, 'KEYS', '{moves}key')));
$to = ($from + 1) % 3;
$readMoving = fn () => array_unique($scheduler->all(array_map(fn (RedisCluster $it) => fn () => $it->get('{moves}key'), [$cluster, $cluster, $cached, $nodes->connect()])));
$nodes->beginMove('{moves}key', $from, $to);
show('ASK', $readMoving());
show('cancelled after ASK', $cut($to, fn () => $cluster->blPop(['{moves}empty'], 0)));
show('then a MULTI', [$cluster->multi()->get('{a}key')->exec(), $readAll()]);
$nodes->finishMove('{moves}key', $to);
show('cancelled after MOVED', $cut($to, fn () => $cached->blPop(['{moves}empty'], 0)));
show('MOVED', $readMoving());

section('reading from a replica');
$cluster->setOption(RedisCluster::OPT_SLAVE_FAILOVER, RedisCluster::FAILOVER_DISTRIBUTE_SLAVES);
$fromReplica = function () use ($nodes, $cluster) {
    $nodes->ask(3, 'CONFIG', 'RESETSTAT');

    return [inTask(fn () => $cluster->exists('{b}none')), str_contains($nodes->ask(3, 'INFO', 'stats'), 'keyspace_misses:1')];
};
show('before and after a cancellation', [$fromReplica(), $cut(2, fn () => $cluster->blPop(['{a}empty'], 0)), $fromReplica()]);

section('a subscriber');
$hear = function ($cluster, $channel, string $message) use (&$heard) {
    $heard = $message;
};
$subscriber = $scheduler->spawn(fn () => $cached->subscribe(['{a}news'], $hear));
runUntil($scheduler, 'it hears', function () use ($nodes, &$heard) {
    return $nodes->ask(2, 'PUBLISH', '{a}news', 'news') >= 0 && $heard === 'news';
});
$subscriber->cancel();
show('then', [resultOf($subscriber), $cached->mget($keys)]);
?>
--EXPECT--
endings: [exit()] [fatal error] [uncaught exception] [exit() outside tasks]
blPop: overlap cancel deadline close share queue
persistent: overlap cancel deadline close share queue
same as in plain PHP: 8 of 8
-- another task reads during a MULTI
return: ["a", "b", "c"]
a deadline outside tasks: ["throws TimeoutException", ["a", "b", "c"]]
a deadline that a task catches: ["throws TimeoutException", ["a", "b", "c"], "throws TimeoutException", ["a", "b", "c"]]
exec: [[true, true], ["A", "B", "c"]]
-- a WATCH on a persistent object that is gone
the next MULTI: ["A"]
-- a slot that moves
ASK: ["moving"]
cancelled after ASK: "throws CancelledError"
then a MULTI: [["A"], ["A", "B", "c"]]
cancelled after MOVED: "throws CancelledError"
MOVED: ["moving"]
-- reading from a replica
before and after a cancellation: [[0, true], "throws CancelledError", [0, true]]
-- a subscriber
then: ["throws CancelledError", ["A", "B", "c"]]
