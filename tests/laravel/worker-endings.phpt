--TEST--
Laravel: scheduler:work finishes the jobs in hand when it stops, and replaces a slot that dies (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\Note;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Queue\Events\WorkerStopping;
use Illuminate\Support\Facades\{Artisan, Cache, DB, Event, Queue};

require __DIR__ . '/workers.php';
install('mysql');

/** Of five jobs, three are in hand when the worker is told to stop. */
function stops(string $label, Closure $stop, string $options = ''): void
{
    withWorker($label, function (Closure $work) use ($stop, $options) {
        Event::listen(fn (WorkerStopping $event) => note("stopping with {$event->status}"));
        foreach (range(1, 5) as $id) {
            enqueue(fn () => [meet(count: 3), $id === 1 && $stop(), meet(count: 3), wait(20 * $id), note('done')]);
        }
        return [$work("--concurrency=3 {$options}"), note(), Queue::size()];
    });
}

stops('SIGTERM', fn () => posix_kill(getmypid(), SIGTERM));
stops('SIGQUIT', fn () => posix_kill(getmypid(), SIGQUIT));
stops('queue:restart', fn () => Artisan::call('queue:restart'));
stops('shouldQuit', fn () => app('queue.worker')->shouldQuit = true);
stops('--memory', fn () => $GLOBALS['ballast'] = str_repeat('x', 64 << 20), '--memory=64');
stops('--max-time', fn () => wait(1000), '--max-time=1');
stops('--max-jobs', fn () => null, '--max-jobs=3');

withWorker('--max-jobs under the concurrency', function (Closure $work) {
    array_map(enqueue(...), array_fill(0, 9, fn () => note('done')));
    return [$work('--max-jobs=5'), count(note()), Queue::size()];
}, isLikeStock: true);
withWorker('--rest is for each slot', function (Closure $work) {
    array_map(enqueue(...), array_fill(0, 3, fn () => [meet(count: 3), note('done')]));
    (new Scheduler())->spawn(fn () => [meet(count: 3), wait(300), app('queue.worker')->shouldQuit = true]);
    return [$work('--concurrency=2 --rest=600'), note(), Queue::size()];
});
withWorker('SIGUSR2 pauses until SIGCONT', function (Closure $work) {
    enqueue(function () {
        posix_kill(getmypid(), SIGUSR2);
        wait(100);
        enqueue(fn () => note('second'));
        wait(100);
        note('resumed');
        posix_kill(getmypid(), SIGCONT);
    });
    return [$work('--max-jobs=2'), note()];
});

withWorker('a job that the drain deadline cuts keeps its attempt', function (Closure $work) {
    $linger = fn () => note() === [] ? [meet(count: 4), sleep(600)] : null;
    $done = fn (Errand $job, string $name) => note("{$name} at attempt {$job->attempts()}");
    enqueue(fn (Errand $job) => [$linger(), $done($job, 'plain')]);
    enqueue(fn (Errand $job) => [DB::beginTransaction(), Note::create(['text' => 'once']), $linger(), DB::commit(), $done($job, 'transaction')]);
    enqueue(fn (Errand $job) => caught($linger)() ?? $done($job, 'catching'));
    enqueue(fn (Errand $job) => [meet(count: 4), posix_kill(getmypid(), SIGTERM), wait(), $done($job, 'quick')]);
    return [$work('--drain=0.3'), Queue::size(), $work(), sorted(note()), Note::count(), failures()];
});

withPackage('a slot that waits for good on Redis stops too', function () {
    config(['queue.default' => 'redis', 'queue.connections.redis.block_for' => 0]);
    enqueue(fn () => [wait(1200), enqueue(fn () => [wait(100), Artisan::call('queue:restart'), note('done')])]);
    return [Artisan::call('scheduler:work --sleep=600'), note()];
});

withPackage('a connection that is lost while a job is taken does not fail it', function () {
    config(['queue.default' => 'database']);
    enqueue(fn () => note('done'));
    DB::listen(function ($query) {
        if (stripos($query->sql, 'for update') !== false && note() === []) {
            note('cut');
            connectPdo('mysql')->exec('KILL ' . DB::scalar('SELECT CONNECTION_ID()'));
            wait(50);
        }
    });
    $work = fn () => Artisan::call('scheduler:work --sleep=0 --stop-when-empty');
    return [$work(), $work(), note(), failures()];
});

withWorker('a slot that dies is replaced', function (Closure $work) {
    app(ExceptionHandler::class)->reportable(fn (RuntimeException $error) => note($error->getMessage()) && false);
    Queue::looping(fn () => note() === [] ? throw new DomainException('no luck') : null);
    array_map(enqueue(...), array_fill(0, 2, fn () => [meet(), note('done')]));
    return [$work('--concurrency=2 --max-jobs=2'), note()];
});
?>
--EXPECT--
SIGTERM: [0,["done","done","done","stopping with 0"],2]
SIGQUIT: [0,["done","done","done","stopping with 0"],2]
queue:restart: [0,["done","done","done","stopping with 0"],2]
shouldQuit: [0,["done","done","done","stopping with 0"],2]
--memory: [12,["done","done","done","stopping with 12"],2]
--max-time: [0,["done","done","done","stopping with 0"],2]
--max-jobs: [0,["done","done","done","stopping with 0"],2]
--max-jobs under the concurrency: [0,5,4]
--rest is for each slot: [0,["done","done"],1]
SIGUSR2 pauses until SIGCONT: [0,["resumed","second"]]
a job that the drain deadline cuts keeps its attempt: [0,3,0,["catching at attempt 1","plain at attempt 1","quick at attempt 1","transaction at attempt 1"],1,[]]
a slot that waits for good on Redis stops too: [0,["done"]]
a connection that is lost while a job is taken does not fail it: [0,0,["cut","done"],[]]
a slot that dies is replaced: [0,["Slot 1 of the queue worker has died, and is replaced: no luck","done","done"]]
