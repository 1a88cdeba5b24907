--TEST--
Laravel: each job of scheduler:work sees what it would see in a worker of its own (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\{Basket, Note, User};
use Illuminate\Contracts\Support\DeferrableProvider;
use Illuminate\Support\Facades\{Auth, Context, DB, Facade, Log, Mail, Queue, Redis};
use Illuminate\Support\ServiceProvider;

require __DIR__ . '/workers.php';
require __DIR__ . '/../support/SmtpServer.php';
install('mysql');

/** Two jobs set something. A third begins and ends, with the resets that come with it. Then each reads, and so does a later job. */
function isOwn(string $label, Closure $set, Closure $get, ?Closure $boot = null, bool $isLikeStock = true): void
{
    withWorker($label, function (Closure $work) use ($set, $get, $boot) {
        $boot && $boot();
        foreach ([1, 2] as $id) {
            enqueue(function () use ($id, $set, $get) {
                $set($id);
                meet('set');
                $id === 1 && enqueue(fn () => enqueue(fn () => [note('later: ' . json_encode($get())), meet('reset', 3)]));
                meet('reset', 3);
                note("{$id}: " . json_encode($get()));
            });
        }
        $work();
        return str_replace('"', '', [...sorted(note()), ...failures()]);
    }, $isLikeStock);
}

final class LateBasket extends ArrayObject {}

final class LateProvider extends ServiceProvider implements DeferrableProvider
{
    public function register(): void
    {
        $this->app->scoped(LateBasket::class, fn () => new LateBasket());
    }
}

final class Baskets extends Facade
{
    protected static function getFacadeAccessor(): string
    {
        return 'baskets';
    }
}

isOwn('a scoped service', fn (int $id) => app(Basket::class)->items[] = $id, fn () => app(Basket::class)->items);
isOwn(
    'one from a deferred provider',
    fn (int $id) => app(LateBasket::class)->append($id),
    fn () => [...app(LateBasket::class)],
    fn () => app()->addDeferredServices([LateBasket::class => LateProvider::class]),
);
isOwn("a facade's root", fn (int $id) => Baskets::append($id), fn () => Baskets::getArrayCopy(), fn () => app()->bind('baskets', fn () => new ArrayObject()));
isOwn('the log context', fn (int $id) => [Log::withContext(['own' => $id]), Log::shareContext(['shared' => $id])], function () {
    Log::info('here');
    return last(Log::getHandlers()[0]->getRecords())['context'];
});
isOwn('the time spent in queries', fn (int $id) => DB::connection()->logQuery('', [], $id * 1e6), fn () => round(DB::totalQueryDuration() / 1e6));
isOwn('the user, the locale and the tenant', function (int $id) {
    Auth::setUser(User::find($id));
    app()->setLocale([1 => 'de', 'fr'][$id]);
    config(['database.connections.mysql.database' => env('LARAVEL_TEST_NAME') . [1 => '_acme', '_globex'][$id]]);
    DB::purge();
}, fn () => [Auth::id(), app()->getLocale(), User::find(1)->name], isLikeStock: false);

withWorker('a slow query is reported for each job', function (Closure $work) {
    DB::whenQueryingForLongerThan(1e5, fn () => note('slow'));
    array_map(enqueue(...), array_fill(0, 3, fn () => [DB::connection()->logQuery('', [], 1e6), meet(count: 3), User::count()]));
    return [$work(), note()];
}, isLikeStock: true);

withWorker('twelve transactions at once', function (Closure $work) {
    User::count();
    foreach (range(1, 12) as $id) {
        enqueue(fn () => DB::transaction(function () use ($id) {
            Note::create(['text' => $id]);
            dispatch(new Errand(fn () => note($id)))->afterCommit();
            meet(count: 12);
            $id % 4 === 0 || throw new DomainException();
        }));
    }
    $work();
    return [sorted(Note::pluck('text')), sorted(array_filter(note(), is_int(...))), count(failures())];
}, isLikeStock: true);

withWorker("a job's blocking Redis command holds up no other", function (Closure $work) {
    enqueue(fn () => [meet(), note(Redis::connection('cache')->blpop('letters', 20)[1])]);
    enqueue(fn () => [meet(), wait(), Redis::connection('cache')->rpush('letters', 'a')]);
    return [$work(), note()];
});

$smtp = new SmtpServer();
$mail = function (Closure $work) use ($smtp) {
    config(['mail.mailers.smtp.port' => $smtp->port]);
    foreach (['a', 'b', 'c', 'd'] as $name) {
        enqueue(fn () => [meet(), note(Mail::getSymfonyTransport()), Mail::raw('Hi', fn ($mail) => $mail->to("{$name}@example.test"))]);
    }
    $work('--stop-when-empty --concurrency=2');
    return [count(array_unique(array_map(spl_object_id(...), array_filter(note(), is_object(...))))), sorted(collect($smtp->takeMessages())->map(fn (array $mail) => $mail['to'][0])), failures()];
};
withWorker('each slot keeps its own mailer', $mail);
withWorker('but not one that was set up at boot', function (Closure $work) use ($mail, $smtp) {
    config(['mail.mailers.smtp.port' => $smtp->port]);
    Mail::alwaysTo('trap@example.test');
    return $mail($work);
});
?>
--EXPECT--
a scoped service: ["1: [1]","2: [2]","later: []"]
one from a deferred provider: ["1: [1]","2: [2]","later: []"]
a facade's root: ["1: [1]","2: [2]","later: []"]
the log context: ["1: {own:1,shared:1}","2: {own:2,shared:2}","later: []"]
the time spent in queries: ["1: 1","2: 2","later: 0"]
the user, the locale and the tenant: ["1: [1,de,acme1]","2: [2,fr,globex1]","later: [null,en,main1]"]
a slow query is reported for each job: [0,["slow","slow","slow"]]
twelve transactions at once: [["4","8","12"],[4,8,12],9]
a job's blocking Redis command holds up no other: [0,["a"]]
each slot keeps its own mailer: [2,["a@example.test","b@example.test","c@example.test","d@example.test"],[]]
but not one that was set up at boot: [1,["trap@example.test","trap@example.test","trap@example.test","trap@example.test"],[]]
