--TEST--
A job in scheduler:consume sees what it would in a worker of its own
--EXTENSIONS--
pcntl
pdo_mysql
redis
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout(...WORKER_PARTS);
?>
--FILE--
<?php
use App\Worker\{Chore, Parcel};
use Symfony\Component\Messenger\Stamp\{DeduplicateStamp, TransportNamesStamp};

$queue = require __DIR__ . '/queue.php';
$consume = fn (string ...$arguments) => $queue->start('scheduler:consume', '--sleep=0.02', '--concurrency=4', ...$arguments);

foreach (['', '1'] as $debug) {
    section($debug ? 'in debug mode' : 'services');
    putenv("SHOP_DEBUG={$debug}");
    $queue->reset('redis');
    $queue->chore('slow', 'inChild:grant:1', 'await:Handled pipeline #0', 'log', 'flush');
    $queue->chore('quick', 'await:slow began', 'grant:2', 'log', 'flush');
    $queue->chore('failing', 'grant:3', 'fail:for good');
    $queue->chore('pipeline', 'await:Handled quick #0', 'pipeline');
    $worker = $consume('jobs', '--limit=4');
    show('ends', $worker->wait());
    preg_match_all('/\w+ speaks \[in \w*\]/', $worker->output(), $lines);
    show('log', $lines[0]);
    show('entities', $queue->customers());
}
putenv('SHOP_DEBUG');

section('a transaction that is left open');
$queue->reset('database');
$queue->chore('forgets', 'begin', 'grant:1', 'flush');
$queue->chore('fails', 'begin', 'grant:2', 'flush', 'fail:for good');
$consume('jobs', '--limit=6')->wait();
show('failure', $queue->notes('^Failed forgets #0'));
show('kept', [count($queue->failed()), $queue->customers()]);

section('locks');
foreach (['redis', 'file', 'system'] as $store) {
    $queue->chore('a', 'await:b began', "lock:{$store}");
    $queue->chore('b', 'await:a began', "lock:{$store}");
    show($consume('jobs', '--limit=2')->wait(), $queue->notes('locked'));
}

section('unique messages');
$sendOnce = fn () => class_exists(DeduplicateStamp::class)
    ? $queue->send(new Chore('unique', ['await:go']), new DeduplicateStamp(getenv('SHOP_PREFIX')))
    : $queue->waiting() === 0 && $queue->chore('unique', 'await:go');
$sendOnce();
$worker = $consume('jobs', '--limit=2');
$queue->await($worker, 'began');
$sendOnce();
show('while it runs', $queue->waiting());
$queue->note('go');
$worker->until(fn () => $queue->waiting() === 0);
$sendOnce();
show('afterwards', [$worker->wait(), $queue->notes('ended')]);

section('a batch is flushed beside a long job');
$queue->chore('long', 'await:Handled p3 #0', 'await:Handled p2 #0', 'await:Handled p1 #0');
array_map(fn ($name) => $queue->send(new Parcel($name)), ['p1', 'p2', 'p3']);
$worker = $consume('jobs');
$worker->until(fn () => $queue->waiting() === 0);
show('shipped', count($queue->notes('shipped')));
unset($worker);

section('a rate limit holds for all slots together, and the drain deadline ends its wait');
foreach (range(1, 6) as $n) {
    $queue->send(new Chore("j{$n}", []), new TransportNamesStamp('limited'));
}
$worker = $consume('limited', '--drain=0');
$queue->await($worker, '^(RateLimited|Handled)', 4);
$worker->signal(SIGTERM);
show($worker->wait(), [count($queue->notes('began')), count($queue->notes('RateLimited')), $queue->waiting(), $queue->taken()]);
?>
--EXPECT--
-- services
ends: "status 0"
log: ["quick speaks [in quick]", "slow speaks [in slow]"]
entities: "ann/oslo/1 bob/rome/11 cy/rome/10"
-- in debug mode
ends: "status 0"
log: ["quick speaks [in quick]", "slow speaks [in slow]"]
entities: "ann/oslo/1 bob/rome/11 cy/rome/10"
-- a transaction that is left open
failure: ["Failed forgets #0: The handler of App\\Worker\\Chore left a transaction open, which was rolled back."]
kept: [2, "ann/oslo/0 bob/rome/0 cy/rome/0"]
-- locks
status 0: ["redis locked", "redis unlocked", "redis locked", "redis unlocked"]
status 0: ["file locked", "file unlocked", "file locked", "file unlocked"]
status 0: ["system locked", "system unlocked", "system locked", "system unlocked"]
-- unique messages
while it runs: 1
afterwards: ["status 0", ["unique ended", "unique ended"]]
-- a batch is flushed beside a long job
shipped: 3
-- a rate limit holds for all slots together, and the drain deadline ends its wait
status 0: [3, 1, 3, 0]
