--TEST--
scheduler:consume keeps its timeout and its keepalives while a job computes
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
$queue = require __DIR__ . '/queue.php';
$consume = fn (string ...$arguments) => $queue->start('scheduler:consume', 'jobs', '--sleep=0', '--concurrency=3', ...$arguments);
$says = fn ($worker, string $text) => str_contains(preg_replace('/\s+/', ' ', $worker->output()), $text) ?: $worker->output();

$queue->reset('database');
$queue->chore('spins', 'compute');
$worker = $consume('--timeout=0.1');
show('past the timeout', [$worker->wait(), $queue->notes('^(Failed spins #0|Retried spins #1)'), $queue->taken(), $says($worker, 'timeout of 0.1 s')]);

$queue->reset('redis');
$queue->chore('spins', 'computeStubbornly');
$worker = $consume('--timeout=0.1');
show('and deaf to it', [$worker->wait(), $queue->taken(), $says($worker, 'does not stop')]);

// Before Symfony 7.3, these transports have no keepalives.
$keepsAlive = method_exists($queue->transport('jobs'), 'keepalive');
foreach (['redis', 'database'] as $transport) {
    $queue->reset($transport, redeliverAfter: 1);
    $queue->chore('job', 'await:go', 'compute:done');
    $worker = $consume(...$keepsAlive ? ['--keepalive=1'] : []);
    $queue->await($worker, 'began');
    foreach (['go', 'done'] as $next) {
        // Each phase sees two, because the first may have been sent before it.
        for ($beats = 0; $keepsAlive && $beats < 2; $beats++) {
            $before = $queue->lastDelivery();
            $worker->until(fn () => $queue->lastDelivery() > $before + 0.5, 30);
        }
        $queue->note($next);
    }
    $worker->until(fn () => $queue->waiting() === 0);
    show("kept alive on {$transport}", $queue->notes('began'));
}

$queue->reset('database', redeliverAfter: 0);
$queue->chore('job', 'await:go');
$worker = $consume();
$queue->await($worker, 'began');
$before = $queue->lastDelivery();
$worker->until(fn () => $queue->lastDelivery() > $before);
$queue->note('go');
$worker->until(fn () => $queue->waiting() === 0);
show('delivered again while in hand', $queue->notes('began'));
?>
--EXPECT--
past the timeout: ["status 1", ["Retried spins #1", "Failed spins #0: App\\Worker\\Chore was not handled within the worker's timeout of 0.1 s."], 0, true]
and deaf to it: ["status 1", 1, true]
kept alive on redis: ["job began"]
kept alive on database: ["job began"]
delivered again while in hand: ["job began"]
