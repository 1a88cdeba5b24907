--TEST--
examples/queue-worker.php loses no job when one of two workers is killed, and drains on SIGTERM
--EXTENSIONS--
redis
--FILE--
<?php
require __DIR__ . '/../support/core.php';
require __DIR__ . '/../support/databases.php';
require __DIR__ . '/../support/LoopbackServer.php';

function waitUntil(string $what, Closure $condition): void
{
    for ($deadline = time() + 100; !$condition(); usleep(10_000)) {
        if (time() > $deadline) {
            throw new Failure("never: {$what}");
        }
    }
    echo $what, "\n";
}

function startWorker(): array
{
    [$process, $output] = startPhp([__DIR__ . '/../../examples/queue-worker.php']);
    // Also if this test fails.
    register_shutdown_function(fn() => is_resource($process) && proc_terminate($process, 9));

    return [$process, $output];
}

$server = new LoopbackServer();
$redis = connectRedis();
$queue = uniqueName();
$lease = getenv('TEST_VALGRIND') ? 5 : 1;
foreach (['REDIS_HOST=127.0.0.1', 'REDIS_PORT=' . databasePort('redis'), "QUEUE={$queue}", 'CONCURRENCY=4', "LEASE_SECONDS={$lease}"] as $setting) {
    putenv($setting);
}
$add = fn(string $path) => $redis->xAdd($queue, '*', ['url' => $server->url($path)]);
$unacknowledged = fn() => $redis->xPending($queue, 'workers')[0];

$expected = [];
for ($job = 0; $job < 40; $job++) {
    $expected[$add("/stall/batch/result{$job}")] = "result{$job}";
}
$add('/status/500');

[$doomed] = startWorker();
[$survivor, $output] = startWorker();
waitUntil('both workers have four jobs in hand', fn() => $server->arrived('batch') >= 8);
proc_terminate($doomed, 9);
proc_close($doomed);
$server->release('batch');

waitUntil('the failing job is set aside', fn() => $redis->xLen("{$queue}:failed") > 0);
waitUntil('all are acknowledged', fn() => $unacknowledged() === 0);
show('every result is right', $redis->hGetAll("{$queue}:results") == $expected);
show('the killed worker\'s jobs ran again', $server->arrived('batch') >= 44);

section('SIGTERM in the middle of a long job');
$last = $add('/stall/last/finished');
waitUntil('it has started', fn() => $server->arrived('last') > 0);
$idleMs = fn() => $redis->xPending($queue, 'workers', $last, $last, 1)[0][2];
waitUntil('its lease is renewed', function () use ($idleMs) {
    static $longest = 0;
    $longest = max($longest, $idle = $idleMs());
    return $idle < $longest;
});
show('attempts', $redis->xPending($queue, 'workers', $last, $last, 1)[0][3]);
proc_terminate($survivor);
do {
    $line = fgets($output);
} while (str_contains($line, ' failed: '));
echo $line;
$server->release('last');
echo stream_get_contents($output);
show('exit status', proc_close($survivor));
show('result', $redis->hGet("{$queue}:results", $last));
show('unacknowledged', $unacknowledged());
--EXPECT--
both workers have four jobs in hand
the failing job is set aside
all are acknowledged
every result is right: true
the killed worker's jobs ran again: true
-- SIGTERM in the middle of a long job
it has started
its lease is renewed
attempts: 1
Finishing the jobs in hand
exit status: 0
result: "finished"
unacknowledged: 0
