--TEST--
A Redis MULTI or pipeline keeps the turn until it ends
--EXTENSIONS--
redis
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$scheduler = new Scheduler();
foreach (['multi', 'pipeline'] as $begin) {
    section($begin);
    foreach ([
        'exec' => fn (Redis $redis) => $redis->exec(),
        'discard' => fn (Redis $redis) => $redis->discard(),
        'return' => fn () => null,
        'throw' => fn () => throw new Failure('midway'),
    ] as $ending => $end) {
        $redis = connectRedis();
        $key = uniqueName();
        $begun = new Scheduler\Deferred();
        $owner = function () use ($scheduler, $redis, $key, $begin, $begun, $end) {
            $redis->$begin()->rPush($key, 'first');
            $begun->resolve();
            $scheduler->sleep(0.005);
            $redis->rPush($key, 'second');

            return $end($redis);
        };
        $outsider = function () use ($redis, $key, $begun) {
            $begun->await();

            return $redis->rPush($key, 'outsider');
        };
        $log = logOf(function () use ($scheduler, $owner, $outsider, &$tasks) {
            $tasks = $scheduler->settle([$owner, $outsider], PATIENCE);
        });
        echo "{$ending}: ", implode(', ', array_map(resultOf(...), $tasks)), ', ', describe(connectRedis()->lRange($key, 0, -1));
        echo str_contains($log, 'fiber_scheduler: ') ? ", logged\n" : "\n";
    }
}

section('a task catches the deadline that stops its MULTI');
$begin = fn () => [$scheduler->shield(fn () => $redis->multi()->del($key)), sleep(3600)];
$giveUp = fn () => outcome(fn () => $scheduler->timeout(0.001, $begin));
$count = fn () => $redis->lLen($key);
show('another task, and itself', inTask(fn () => [$giveUp(), inTask($count), $giveUp(), $count()]));
?>
--EXPECT--
-- multi
exec: [1, 2], 3, ["first", "second", "outsider"]
discard: true, 1, ["outsider"]
return: null, 1, ["outsider"], logged
throw: throws Failure(midway), 1, ["outsider"], logged
-- pipeline
exec: [1, 2], 3, ["first", "second", "outsider"]
discard: true, 1, ["outsider"]
return: null, 1, ["outsider"], logged
throw: throws Failure(midway), 1, ["outsider"], logged
-- a task catches the deadline that stops its MULTI
another task, and itself: ["throws TimeoutException", 1, "throws TimeoutException", 1]
