--TEST--
Laravel: a worker that reuses the application, as Octane does, leaks nothing (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\{Note, User};
use Illuminate\Container\Container;
use Illuminate\Contracts\Http\Kernel;
use Illuminate\Foundation\Application;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\{App, Auth, Cache, DB, Facade, Log, Route};

require __DIR__ . '/runs.php';
install('mysql');

// Debian has no Octane. This does to the application what its worker and its default listeners do.
eval('namespace Laravel\Octane\Contracts; interface OperationTerminated {}');

function makeCurrent(Application $app): void
{
    $app->instance('app', $app);
    $app->instance(Container::class, $app);
    Container::setInstance($app);
    Facade::clearResolvedInstances();
    Facade::setFacadeApplication($app);
}

function serve(Application $app, string $path): string
{
    makeCurrent($sandbox = clone $app);
    $sandbox->instance('config', clone $app['config']);
    $sandbox['db']->setApplication($sandbox);
    $sandbox['auth']->setApplication($sandbox)->forgetGuards();
    $sandbox['router']->setContainer($sandbox);
    $body = $sandbox->make(Kernel::class)->setApplication($sandbox)->handle(Request::create($path))->getContent();
    $sandbox['events']->dispatch(new class implements Laravel\Octane\Contracts\OperationTerminated {});
    $sandbox->flush();
    makeCurrent($app);
    return $body;
}

function worker(): Application
{
    array_map(app(...), ['auth', 'cache', 'db', 'log', 'session', 'session.store', 'translator', 'url', 'view']);
    Route::get('/abandon', function () {
        (new Scheduler())->spawn(fn () => DB::transaction(function () {
            Auth::onceUsingId(1);
            App::setLocale('fr');
            Note::create(['text' => 'abandoned']);
            letSiblingRun();
        }));
        asTasks([fn () => meet('in')]);
        return 'left';
    });
    Route::get('/look', fn () => json_encode(asTasks([fn () => [Auth::id(), __('Hello'), DB::transactionLevel(), Note::count()]])));
    Route::get('/user/{id}', fn (int $id) => implode(' ', asTasks(jobsFor([$id, 3], function (int $id) {
        Auth::onceUsingId($id);
        App::setLocale('de');
        Log::withContext(['id' => $id]);
        app()->instance('tenant', $id);
        DB::transaction(fn () => DB::afterCommit(fn () => Cache::remember("k{$id}", 5, fn () => 1)));
        return app(Card::class, ['id' => $id])->id . strlen(view('profile', ['user' => Auth::user()])->render());
    }))));
    return app();
}

final class Card
{
    public function __construct(public Slow $slow, public int $id) {}
}

final class Slow
{
    public function __construct()
    {
        wait(1);
    }
}

withPackage('an unfinished task ends with its request', function () {
    $app = worker();
    ini_set('error_log', '/dev/null');
    return [serve($app, '/abandon'), (new Scheduler())->stats()['tasks'], json_decode(serve($app, '/look'))];
});

inTasks('200 requests', function () {
    $app = worker();
    $serve = function (int $count) use ($app): array {
        $bodies = array_count_values(array_map(fn (int $n) => serve($app, '/user/' . ($n % 2 + 1)), range(1, $count)));
        gc_collect_cycles();
        return [$bodies, memory_get_usage()];
    };
    [, $before] = $serve(50);
    [$bodies, $after] = $serve(150);
    return [$bodies, $after - $before < 30_000 ? 'flat' : $after - $before];
});
?>
--EXPECT--
an unfinished task ends with its request: ["left",0,[[null,"Hello",0,0]]]
200 requests: [{"236 336":75,"136 336":75},"flat"]
