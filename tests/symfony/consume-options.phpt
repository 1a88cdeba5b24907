--TEST--
scheduler:consume has the events, options and limits of messenger:consume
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
use App\Worker\Chore;
use Symfony\Component\Messenger\Stamp\TransportNamesStamp;

$queue = require __DIR__ . '/queue.php';
$queue->reset('redis');
$consume = fn (string ...$arguments) => $queue->start('scheduler:consume', '--sleep=0.02', ...$arguments);

section('mistakes');
foreach ([['jobs', '--concurrency=0'], ['jobs', '--timeout=soon'], ['jobs', '--limit=-1'], ['missing'], ['jobs', '--queues=a']] as $arguments) {
    $worker = $consume(...$arguments);
    echo $worker->wait(), ': ', preg_match('/^ +((Option|The rec|Receiver) ?.{40})/m', $worker->output(), $match) ? $match[1] : $worker->output(), "\n";
}

section('events and priorities');
$notes = [];
foreach ([['messenger:consume'], ['scheduler:consume', '--concurrency=1']] as $command) {
    $queue->chore('a');
    $queue->chore('b', 'fail');
    $queue->chore('c', 'fail:for good');
    $queue->send(new Chore('first', []), new TransportNamesStamp('urgent'));
    $worker = $queue->start(...$command, ...['urgent', 'jobs', '--limit=8', '--bus=messenger.bus.default']);
    $notes[] = [$worker->wait(), ...$queue->notes()];
}
show('the same', $notes[0] === $notes[1] ?: $notes);
echo implode(', ', array_slice($notes[1], 0, 17)), "\n";
show('failed', $queue->failed());

section('a message is taken only for a free slot, and within the limit');
foreach (range(1, 6) as $n) {
    $queue->chore("j{$n}", 'await:go');
}
$worker = $consume('jobs', '--concurrency=3', '--limit=5');
$queue->await($worker, 'began', 3);
usleep(100_000);
show('taken', $queue->taken());
$queue->note('go');
show('at the limit', [$worker->wait(), count($queue->notes('ended')), $queue->waiting(), $queue->taken()]);
show('each slot starts and stops', [count($queue->notes('^Started')), count($queue->notes('^Stopped'))]);

section('each of these finishes the message in hand, and takes no more');
$stops = [
    'SIGTERM' => [[], fn ($worker) => $worker->signal(SIGTERM)],
    'messenger:stop-workers' => [[], fn () => (new WorkerProcess([__DIR__ . '/app/console.php', 'messenger:stop-workers']))->wait()],
    'StopWorkerException' => [[], fn () => $queue->chore('other', 'fail:and stop')],
    'failures' => [['--failure-limit=2'], fn () => $queue->chore('other', 'fail:for good') ?? $queue->chore('third', 'fail:for good')],
    'memory' => [['--memory-limit=1M'], fn () => $queue->chore('other')],
    'time' => [['--time-limit=1'], fn () => null],
];
foreach ($stops as $name => [$options, $stop]) {
    $queue->reset('redis');
    $queue->chore('held', 'await:go');
    $worker = $consume('jobs', '--concurrency=3', ...$options);
    $queue->await($worker, 'held began');
    $stop($worker);
    $queue->await($worker, '^Stopped', 2);
    $queue->chore('late');
    $queue->note('go');
    show($name, [$worker->wait(), ...$queue->notes('^(Handled held|late)'), $queue->taken()]);
}

section('idle slots');
$worker = $queue->start('scheduler:consume', 'noted', '--sleep=0.3', '--time-limit=1');
$worker->wait();
show('poll as one does', in_array(count($queue->notes('polled')), [1, 2, 3, 4], true));
putenv('SHOP_BLOCK=0.3');
$worker = $consume('noted', '--concurrency=2');
$queue->await($worker, 'polled', 3);
showMentions('a transport that blocks', preg_replace('/\s+/', ' ', $worker->output()), '"noted" uses a client, which still blocks');
?>
--EXPECT--
-- mistakes
status 1: Option "concurrency" must be a positive integer
status 1: Option "timeout" must be a number of seconds, "
status 1: Option "limit" must be a positive integer, "-1"
status 1: The receiver "missing" does not exist. Valid re
status 1: Receiver for "jobs" does not implement "Symfony\C
-- events and priorities
the same: true
status 0, Started, Received first #0, first began, first ended, Handled first #0, Running, Received a #0, a began, a ended, Handled a #0, Running, Received b #0, b began, Retried b #1, Failed b #0: as planned, Running
failed: ["c", "b", "c", "b"]
-- a message is taken only for a free slot, and within the limit
taken: 3
at the limit: ["status 0", 5, 1, 0]
each slot starts and stops: [3, 3]
-- each of these finishes the message in hand, and takes no more
SIGTERM: ["status 0", "Handled held #0", 0]
messenger:stop-workers: ["status 0", "Handled held #0", 0]
StopWorkerException: ["status 0", "Handled held #0", 0]
failures: ["status 0", "Handled held #0", 0]
memory: ["status 0", "Handled held #0", 0]
time: ["status 0", "Handled held #0", 0]
-- idle slots
poll as one does: true
a transport that blocks: complete
