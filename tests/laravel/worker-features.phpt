--TEST--
Laravel: scheduler:work has the options, events and features of queue:work (MySQL, PostgreSQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use Illuminate\Contracts\Queue\ShouldBeUnique;
use Illuminate\Queue\Console\WorkCommand;
use Illuminate\Queue\Events\{JobFailed, JobProcessed, JobProcessing};
use Illuminate\Queue\Middleware\WithoutOverlapping;
use Illuminate\Support\Facades\{Artisan, Bus, Event, Queue, Redis};
use Symfony\Component\Console\Output\BufferedOutput;

require __DIR__ . '/workers.php';
install('mysql', 'pgsql', 'sqlite');

final class UniqueErrand extends Errand implements ShouldBeUnique {}

withPackage('options beyond those of queue:work', function () {
    [$ours, $stock] = array_map(fn (string $name) => Artisan::all()[$name]->getDefinition(), ['scheduler:work', 'queue:work']);
    return [
        $ours->getArguments() == $stock->getArguments(),
        array_keys(array_filter($ours->getOptions(), fn ($option) => !$stock->hasOption($option->getName()) || $option != $stock->getOption($option->getName()))),
    ];
});
withPackage('the same events in the same order', function () {
    config(['queue.default' => 'redis']);
    $events = new ArrayObject();
    Event::listen('Illuminate\Queue\Events\*', function (string $name) use ($events) {
        $events[] = class_basename($name);
    });
    [$ours, $stock] = array_map(function (string $command) use ($events) {
        enqueue(fn () => null);
        enqueue(fn () => throw new DomainException(), tries: 2);
        $events->exchangeArray([]);
        Artisan::call("{$command} --stop-when-empty --sleep=0");
        return [...$events];
    }, ['scheduler:work --concurrency=1', 'queue:work']);
    return $ours === $stock ? array_values(array_intersect($ours, ['JobProcessed', 'JobFailed', 'WorkerStopping'])) : [$ours, $stock];
});

foreach (['mysql', 'pgsql', 'sqlite'] as $driver) {
    withWorker("retries and the failure store on {$driver}", function (Closure $work) {
        enqueue(fn (Errand $job) => [meet(), note("a{$job->attempts()}"), $job->attempts() === 2 || throw new DomainException()]);
        enqueue(fn (Errand $job) => [$job->attempts() <= 2 && meet(), note("b{$job->attempts()}"), throw new DomainException('b')]);
        enqueue(fn () => [note('c'), throw new DomainException('c')], tries: 9, maxExceptions: 2);
        enqueue(fn (Errand $job) => $job->fail(new DomainException('d')));
        return [$work('--stop-when-empty --tries=3'), sorted(note()), failures()];
    }, isLikeStock: true, driver: $driver);
}
withWorker('back-off', function (Closure $work) {
    enqueue(fn () => [note('tried'), throw new DomainException()], tries: 2, backoff: 60);
    $work();
    $early = note();
    Illuminate\Support\Carbon::setTestNow(now()->addSeconds(61));
    return [$early, $work(), note()];
}, isLikeStock: true);
withWorker('a unique job', function (Closure $work) {
    $dispatch = fn (string $text) => dispatch(new UniqueErrand(fn () => note($text))) && true;
    return [$dispatch('a'), $dispatch('b'), $work(), $dispatch('c'), $work(), note()];
}, isLikeStock: true);
withWorker('WithoutOverlapping', function (Closure $work) {
    foreach (range(1, 3) as $_) {
        enqueue(fn () => [note('in'), wait(20), note('out')], tries: 0, middleware: [new WithoutOverlapping('key')]);
    }
    return [$work(), note()];
}, isLikeStock: true);
withWorker('a chain, and a batch at its end', function (Closure $work) {
    $batch = Bus::batch([])->dispatch();
    $last = fn () => $batch->add(array_map(fn () => new Errand(fn () => meet(count: 5)), range(1, 5)));
    Bus::chain([new Errand(fn () => [wait(100), note(1)]), new Errand(fn () => note(2)), new Errand($last)])->dispatch();
    return [$work(), note(), $batch->fresh()->processedJobs(), $batch->fresh()->finished()];
}, isLikeStock: true);
withWorker('queues in order', function (Closure $work) {
    array_map(fn (string $queue) => enqueue(fn () => note($queue), queue: $queue), ['low', 'other', 'high']);
    return [$work('--max-jobs=1 --queue=high,low'), $work('--once --queue=high,low'), note()];
}, isLikeStock: true);
withWorker('a job is taken only when a slot is free', function (Closure $work) {
    $inHand = new ArrayObject();
    Event::listen(fn (Illuminate\Queue\Events\JobPopped $event) => $event->job && note(count($inHand) + 1) && $inHand[$event->job->uuid()] = true);
    Queue::after(fn ($event) => $inHand->offsetUnset($event->job->uuid()));
    array_map(enqueue(...), array_fill(0, 9, fn () => meet(count: 3)));
    return [$work('--stop-when-empty --concurrency=3'), count(note()), max(note())];
});
withWorker('idle slots do not poll', function (Closure $work) {
    array_map(enqueue(...), array_fill(0, 16, fn () => meet(count: 16)));
    Queue::looping(function () {
        app('queue.worker')->shouldQuit = count(note(spl_object_id(Scheduler\Task::current()))) === 60;
    });
    return [$work(''), count(array_unique(array_slice(note(), -10)))];
});
withPackage('block_for holds up no job', function () {
    config(['queue.default' => 'redis', 'queue.connections.redis.block_for' => 30]);
    enqueue(function () {
        while (Redis::info('clients')['blocked_clients'] === 0) {
            wait();
        }
        enqueue(fn () => note('done'));
    }, timeout: 20);
    return [Artisan::call('scheduler:work --max-jobs=2'), note()];
});

withPackage('the output', function () {
    config(['queue.default' => 'redis']);
    [$ours, $stock] = array_map(function (string $command) {
        enqueue(fn () => null);
        enqueue(fn () => throw new DomainException());
        $output = new BufferedOutput(decorated: true);
        // Laravel writes to the first worker's output only.
        Event::forget(JobProcessing::class);
        Event::forget(JobProcessed::class);
        Event::forget(JobFailed::class);
        method_exists(WorkCommand::class, 'flushState') && WorkCommand::flushState();
        Artisan::call("{$command} --stop-when-empty --sleep=0", outputBuffer: $output);
        return array_values(preg_grep('/Errand/', explode("\n", preg_replace(['/[\d.]+(?!\d*[m;])|[\d.]+(?=ms)/', '/(\e\[90m\e\[39m)+/'], '', $output->fetch()))));
    }, ['scheduler:work --concurrency=1', 'queue:work']);
    return $ours === $stock ? count($ours) : [$ours, $stock];
});
withPackage('messages', function () {
    config(['queue.connections.database.connection' => 'sqlite']);
    return array_map(fn (string $options) => [
        Artisan::call("scheduler:work --stop-when-empty --sleep=0 {$options}"),
        trim(preg_replace('/\s+/', ' ', preg_replace('/.*(INFO|STOPPED) .*/', '', Artisan::output()))),
    ], ['--concurrency=0', '--concurrency=many', '--drain=soon', 'database', 'sync', 'redis']);
});
withPackage('an unknown connection', fn () => caught(fn () => Artisan::call('scheduler:work nowhere'))());
?>
--EXPECT--
options beyond those of queue:work: [true,["concurrency","drain"]]
the same events in the same order: ["JobProcessed","JobFailed","WorkerStopping"]
retries and the failure store on mysql: [0,["a1","a2","b1","b2","b3","c","c","failed() got DomainException","failed() got DomainException","failed() got DomainException"],["DomainException: b","DomainException: c","DomainException: d"]]
retries and the failure store on pgsql: [0,["a1","a2","b1","b2","b3","c","c","failed() got DomainException","failed() got DomainException","failed() got DomainException"],["DomainException: b","DomainException: c","DomainException: d"]]
retries and the failure store on sqlite: [0,["a1","a2","b1","b2","b3","c","c","failed() got DomainException","failed() got DomainException","failed() got DomainException"],["DomainException: b","DomainException: c","DomainException: d"]]
back-off: [["tried"],0,["tried","tried","failed() got DomainException"]]
a unique job: [true,true,0,true,0,["a","c"]]
WithoutOverlapping: [0,["in","out","in","out","in","out"]]
a chain, and a batch at its end: [0,[1,2],5,true]
queues in order: [0,0,["high","low"]]
a job is taken only when a slot is free: [0,9,3]
idle slots do not poll: [0,1]
block_for holds up no job: [0,["done"]]
the output: 4
messages: [[2,"ERROR The --concurrency option must be a whole number of at least 1."],[2,"ERROR The --concurrency option must be a whole number of at least 1."],[2,"ERROR The --drain option must be a number of seconds, of at least 0."],[0,"WARN The [database] connection uses sqlite, which blocks: all jobs wait while one is taken or deleted."],[0,"WARN The [sync] connection keeps no jobs for a worker."],[0,""]]
an unknown connection: "InvalidArgumentException: The [nowhere] queue connection has not been configured."
