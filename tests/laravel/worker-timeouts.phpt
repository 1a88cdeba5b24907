--TEST--
Laravel: in scheduler:work a timeout ends one job, unless that job never waits (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\Note;
use Illuminate\Queue\Events\JobTimedOut;
use Illuminate\Queue\Middleware\WithoutOverlapping;
use Illuminate\Support\Facades\{Artisan, DB, Event, Queue, Redis};

require __DIR__ . '/workers.php';
install('mysql');

function compute(float $seconds): void
{
    for ($end = microtime(true) + $seconds; microtime(true) < $end;);
}

withWorker('each ends alone', function (Closure $work) {
    Event::listen(fn (JobTimedOut $event) => note('JobTimedOut'));
    enqueue(fn () => sleep(600));
    enqueue(fn () => DB::transaction(fn () => [Note::create(['text' => 'lost']), DB::select('SELECT SLEEP(5)')]));
    enqueue(fn () => [DB::beginTransaction(), Note::create(['text' => 'lost']), sleep(600)]);
    enqueue(fn () => Redis::connection('cache')->blpop('nothing', 50));
    enqueue(fn () => caught(fn () => sleep(600))());
    enqueue(fn () => sleep(600), tries: 5, failOnTimeout: true);
    enqueue(fn () => [wait(1200), Note::create(['text' => 'kept'])], timeout: 0);
    return [$work('--stop-when-empty --timeout=1'), array_count_values(sorted(note())), array_count_values(failures()), Note::pluck('text'), Queue::size()];
});
withWorker('it is tried again, and its lock is free', function (Closure $work) {
    enqueue(fn (Errand $job) => $job->attempts() === 1 ? sleep(600) : note($job->attempts()), timeout: 1, tries: 2, middleware: [new WithoutOverlapping('key')]);
    enqueue(function (Errand $job) {
        try {
            sleep(600);
        } catch (Throwable $error) {
            $job->fail($error);
        }
    }, timeout: 1);
    return [$work(), array_values(array_filter(note(), is_int(...))), failures()];
});
withWorker("a job may compute past another's deadline", function (Closure $work) {
    enqueue(fn () => [meet(), sleep(600)], timeout: 1);
    enqueue(fn () => [meet(), compute(2.2), note('computed')]);
    return [$work(), note(), failures()];
});

function endsProcess(Closure $work, Closure $culprit): array
{
    enqueue(fn () => [meet(), $culprit()], timeout: 1);
    enqueue(fn (Errand $job) => Redis::incr('runs') === 1 ? [meet(), sleep(600)] : note("the other, at attempt {$job->attempts()}"));
    DB::disconnect();
    Redis::purge('default');
    $status = 0;
    ($pid = pcntl_fork()) === 0 ? exit($work()) : pcntl_waitpid($pid, $status);
    return [pcntl_wtermsig($status), failures(), $work(), note()];
}

withWorker('one that computes past its own ends the process', fn (Closure $work) => endsProcess($work, fn () => compute(600)));
withPackage('also if it catches every error', function () {
    config(['queue.default' => 'redis']);
    $work = fn () => Artisan::call('scheduler:work --sleep=0.02 --stop-when-empty');
    return endsProcess($work, fn () => [caught(fn () => compute(600))(), compute(600)]);
});
?>
--EXPECT--
each ends alone: [0,{"JobTimedOut":6,"failed() got TimeoutExceededException":6},{"TimeoutExceededException: Errand has timed out after 1 s.":6},["kept"],0]
it is tried again, and its lock is free: [0,[2],["TimeoutExceededException: Errand has timed out after 1 s."]]
a job may compute past another's deadline: [0,["computed","failed() got TimeoutExceededException"],["TimeoutExceededException: Errand has timed out after 1 s."]]
one that computes past its own ends the process: [9,["TimeoutExceededException: Errand has timed out after 1 s."],0,["the other, at attempt 1"]]
also if it catches every error: [9,["TimeoutExceededException: Errand has timed out after 1 s."],0,["the other, at attempt 1"]]
