--TEST--
Laravel: what versions 11 and 12 added (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; skipBeforeLaravel(12); ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\{Note, User};
use Illuminate\Support\Facades\{Cache, Context, DB, Event, Http, RateLimiter};
use Illuminate\Support\Defer\DeferredCallbackCollection;

use function Illuminate\Support\defer;

require __DIR__ . '/runs.php';
install('mysql');

function pings(): ArrayObject
{
    $heard = new ArrayObject();
    Event::listen('ping', fn (string $who) => $heard[] = $who);
    return $heard;
}

inTasks('Context', function (Closure $run) {
    Context::add('request', 7);
    return [$run(jobsFor(['a', 'b'], function (string $name) {
        Context::add('job', $name);
        Context::addHidden('secret', $name);
        meet();
        return [Context::all(), Context::allHidden()];
    })), Context::all()];
});

compare('an event beside Event::defer', function (Closure $run) {
    $heard = pings();
    $run([
        fn () => Event::defer(fn () => [event('ping', 'deferred'), letSiblingRun()]),
        meanwhile(fn () => $heard['at once'] = [event('ping', 'plain'), in_array('plain', (array) $heard)][1]),
    ]);
    return [$heard['at once'], count($heard)];
});

compare('the children of Event::defer', function (Closure $run) {
    $heard = pings();
    $inside = Event::defer(fn () => [$run(jobsFor(['a', 'b'], fn (string $who) => event('ping', $who))), count($heard)][1]);
    return [$inside, [...$heard]];
});

inTasks('a task that outlives Event::defer', function () {
    $heard = pings();
    Event::defer(fn () => (new Scheduler())->spawn(fn () => event('ping', 'late')))->await();
    return [...$heard];
});

compare('defer() and once()', function (Closure $run) {
    $count = new ArrayObject();
    $token = fn () => once(fn () => [$count[] = 1, wait(), count($count)][2]);
    $tokens = $run(jobsFor([1, 2], fn () => [defer(fn () => null), $token()][1]));
    return [$tokens, count(app(DeferredCallbackCollection::class))];
});

compare('afterRollBack in children', function (Closure $run) {
    $undone = new ArrayObject();
    DB::beginTransaction();
    $run(jobsFor(['a', 'b'], fn (string $name) => DB::afterRollBack(fn () => $undone[] = $name)));
    $before = count($undone);
    DB::rollBack();
    return [$before, count($undone)];
});

compare('DB::connectUsing and withoutTablePrefix', fn (Closure $run) => $run(jobsFor(['acme', 'globex'], function (string $tenant) {
    $config = [...config('database.connections.acme'), 'database' => env('LARAVEL_TEST_NAME') . "_{$tenant}", 'prefix' => 'x_'];
    DB::connectUsing('tenant', $config, force: true);
    meet();
    return DB::connection('tenant')->withoutTablePrefix(fn () => User::on('tenant')->find(1)->name);
})));

compare('the rate limiter beside a serializing Redis', function (Closure $run) {
    config(['database.redis.options.serializer' => Redis::SERIALIZER_PHP]);
    Cache::put('list', [1, 2]);
    return $run([
        fn () => [RateLimiter::hit('key'), RateLimiter::hit('key'), (int) RateLimiter::attempts('key')],
        fn () => array_map(fn () => [Cache::put('more', [3]), Cache::get('list'), Cache::get('more')], [1, 2]),
    ]);
});
?>
--EXPECT--
Context: [[[{"request":7,"job":"a"},{"secret":"a"}],[{"request":7,"job":"b"},{"secret":"b"}]],{"request":7}]
an event beside Event::defer: [true,3]
the children of Event::defer: [0,["a","b"]]
a task that outlives Event::defer: ["late"]
defer() and once(): [[1,1],2]
afterRollBack in children: [0,2]
DB::connectUsing and withoutTablePrefix: ["acme1","globex1"]
the rate limiter beside a serializing Redis: [[1,2,2],[[true,[1,2],[3]],[true,[1,2],[3]]]]
