--TEST--
What ends one job of scheduler:consume leaves the others, and loses none
--EXTENSIONS--
pcntl
pdo_mysql
pdo_pgsql
redis
--SKIPIF--
<?php
require __DIR__ . '/app/autoload.php';
skipWithout(...WORKER_PARTS);
?>
--FILE--
<?php
require __DIR__ . '/ShopQueue.php';

$queue = new ShopQueue();
$consume = function (string ...$arguments) use (&$queue) {
    return $queue->start('scheduler:consume', 'jobs', '--sleep=0.02', '--concurrency=2', ...$arguments);
};
$says = fn ($worker, string $text) => str_contains(preg_replace('/\s+/', ' ', $worker->output()), $text) ?: $worker->output();

foreach ([['redis', 'pdo_mysql', ''], ['database', 'pdo_mysql', ''], ['database', 'pdo_pgsql', '&get_notify_timeout=600000']] as [$transport, $driver, $options]) {
    section("{$transport}, {$driver}");
    unset($queue);
    putenv("SHOP_QUEUE_OPTIONS={$options}");
    $queue = new ShopQueue($driver);
    $queue->reset($transport);

    $queue->chore('stuck', 'twoHandlers', 'begin', 'grant:1', 'flush', 'stall');
    $worker = $consume('--timeout=1', '--drain=0.1');
    $queue->await($worker, 'stuck began', 2);
    $queue->chore('quick', 'grant:2', 'flush');
    $queue->await($worker, 'Handled quick');
    show('timeout', $queue->notes('^(Failed stuck #0|stuck prepared)'));
    $worker->signal(SIGTERM);
    show('drain', [$worker->wait(), $queue->waiting(), $queue->taken(), $queue->customers()]);
    [$last] = array_slice($queue->notes('^Received stuck'), -1);
    $worker = $consume('--drain=0');
    $queue->await($worker, 'stuck began');
    show('with the attempts that it had', $queue->notes('^(Received|stuck prepared)') === [$last]);
    unset($worker);
}
putenv('SHOP_QUEUE_OPTIONS');
unset($queue);
$queue = new ShopQueue();

section('a handler that catches its cancellation and finishes');
foreach (['--timeout=0.5', '--drain=0'] as $option) {
    $queue->reset('redis');
    $queue->chore('tolerant', 'giveUpOnWaiting');
    $worker = $consume($option);
    $queue->await($worker, 'began');
    $worker->signal(SIGTERM);
    show($option, [$worker->wait(), $queue->notes('gave up|^Handled|^Failed'), $queue->waiting()]);
}

section("a replaced slot's services");
$queue->reset('redis');
$queue->chore('stuck', 'isolateContainer', 'await:never');
$worker = $consume('--timeout=0.1');
$queue->await($worker, 'stuck began', 5);
show('are freed', $queue->notes('container freed') !== []);
unset($worker);

section('a slot that dies');
$queue->reset('redis');
$queue->chore('beside', 'await:Handled fatal to its slot #0');
$queue->chore('fatal to its slot');
$worker = $consume();
$worker->until(fn () => $queue->waiting() === 0);
show('is replaced', [$says($worker, 'died, and is replaced: the listener broke'), count($queue->notes('^Started')), $queue->notes('began')]);
unset($worker);

section('a fatal error');
$queue->reset('redis');
$queue->chore('beside', 'await:go');
$queue->chore('crashes', 'await:beside began', 'crash');
show('leaves both to be delivered again', [$consume()->wait(), $queue->taken()]);
?>
--EXPECT--
-- redis, pdo_mysql
timeout: ["stuck prepared", "Failed stuck #0: App\\Worker\\Chore was not handled within the worker's timeout of 1 s."]
drain: ["status 0", 1, 0, "ann/oslo/0 bob/rome/1 cy/rome/0"]
with the attempts that it had: true
-- database, pdo_mysql
timeout: ["stuck prepared", "Failed stuck #0: App\\Worker\\Chore was not handled within the worker's timeout of 1 s."]
drain: ["status 0", 1, 0, "ann/oslo/0 bob/rome/1 cy/rome/0"]
with the attempts that it had: true
-- database, pdo_pgsql
timeout: ["stuck prepared", "Failed stuck #0: App\\Worker\\Chore was not handled within the worker's timeout of 1 s."]
drain: ["status 0", 1, 0, "ann/oslo/0 bob/rome/1 cy/rome/0"]
with the attempts that it had: true
-- a handler that catches its cancellation and finishes
--timeout=0.5: ["status 0", ["gave up", "Handled tolerant #0"], 0]
--drain=0: ["status 0", ["gave up", "Handled tolerant #0"], 0]
-- a replaced slot's services
are freed: true
-- a slot that dies
is replaced: [true, 3, ["beside began", "fatal to its slot began"]]
-- a fatal error
leaves both to be delivered again: ["status 255", 2]
