--TEST--
Laravel: the container, facades, configuration and events in tasks (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\{Note, User};
use Illuminate\Contracts\Support\DeferrableProvider;
use Illuminate\Http\Request;
use Illuminate\Support\Facades\{Auth, Cache, DB, Event, Facade, Route, Storage, URL, View};
use Illuminate\Support\ServiceProvider;

require __DIR__ . '/runs.php';
install('mysql');

final class Slow
{
    public static int $built = 0;
    public array $items = [];

    public function __construct()
    {
        self::$built++;
        wait();
    }
}

final class Report
{
    public function __construct(public Slow $slow, public string $title) {}
}

final class Invoice
{
    public function __construct(public Slow $slow, public string $title) {}
}

compare('arguments of make()', fn (Closure $run) => $run(jobsFor(['a', 'b'], fn (string $title) => app(Report::class, ['title' => $title])->title)));

compare('contextual bindings', function (Closure $run) {
    app()->when(Report::class)->needs('$title')->give('report');
    app()->when(Invoice::class)->needs('$title')->give('invoice');
    return $run(jobsFor([Report::class, Invoice::class], fn (string $class) => app($class)->title));
});

compare('a singleton is built once, and seen only when it is ready', function (Closure $run) {
    app()->singleton(Slow::class);
    app()->resolving(Slow::class, function (Slow $slow) {
        wait(5);
        $slow->items[] = 'ready';
    });
    $use = function (int $delay) {
        wait($delay);
        return app(Slow::class)->items;
    };
    return [$run(jobsFor([0, 0, 4], $use)), app(Slow::class)->items, Slow::$built];
});

inTasks('a singleton that is cut short is built again', function () {
    app()->singleton('list', fn () => new ArrayObject());
    app()->resolving('list', fn (ArrayObject $list) => [wait(20), $list[] = 'ready']);
    $scheduler = new Scheduler();
    $task = $scheduler->spawn(fn () => app('list'));
    $scheduler->yield();
    $task->cancel();
    $scheduler->run();
    return [$task->state()->name, [...app('list')]];
});

compare('a singleton that queries, wanted inside a transaction', function (Closure $run) {
    app()->singleton('users', fn () => [wait(5), User::count()][1]);
    return $run([fn () => app('users'), fn () => DB::transaction(fn () => [Note::count(), app('users')])]);
});

compare('a deferred provider', function (Closure $run) {
    final class ShippingProvider extends ServiceProvider implements DeferrableProvider {
        public function register(): void
        {
            wait();
            config(['shipping.carrier' => 'post']);
            $this->app->singleton('shipping', fn () => new ArrayObject());
        }

        public function boot(): void
        {
            wait();
            $this->app['shipping'][] = 'booted';
            View::share('carrier', 'post');
        }
    }
    app()->addDeferredServices(['shipping' => ShippingProvider::class]);
    $use = fn () => [count(app('shipping')), config('shipping.carrier'), View::shared('carrier')];
    return [$run([$use, function () use ($use) {
        config(['shipping.speed' => 'fast']);
        return $use();
    }]), $use()];
});

compare('a facade whose root is no singleton', function (Closure $run) {
    final class Basket extends Facade {
        protected static function getFacadeAccessor(): string
        {
            return Slow::class;
        }
    }
    $run(jobsFor(['a', 'b'], fn (string $item) => Basket::getFacadeRoot()->items[] = $item));
    return sorted(Basket::getFacadeRoot()->items);
});

inTasks('an instance, and the singletons built from it', function (Closure $run) {
    app()->instance('tenant', 'none');
    app()->singleton('greeting', fn ($app) => new ArrayObject(["for {$app['tenant']}"]));
    return [$run(jobsFor(['acme', 'globex'], function (string $tenant) use ($run) {
        app()->instance('tenant', $tenant);
        meet();
        $greetings = $run([fn () => app('greeting'), fn () => app('greeting')]);
        return [app('tenant'), $greetings[0][0], $greetings[0] === $greetings[1]];
    })), app('tenant'), app('greeting')[0]];
});

inTasks('forgetInstance', function (Closure $run) {
    app()->singleton(Slow::class);
    $shared = app(Slow::class);
    return [$run([function () use ($shared) {
        app()->forgetInstance(Slow::class);
        letSiblingRun();
        return [app(Slow::class) === $shared, app(Slow::class) === app(Slow::class)];
    }, meanwhile(fn () => app(Slow::class) === $shared)]), app(Slow::class) === $shared];
});

compare('Event::fakeFor', function (Closure $run) {
    Event::listen('ping', fn () => 'heard');
    return [$run([
        fn () => Event::fakeFor(fn () => [letSiblingRun(), event('ping')][1]),
        meanwhile(fn () => [event('ping'), Event::dispatch('ping')]),
    ]), event('ping')];
});

inTasks("a tenant's disk and cache prefix", function (Closure $run) {
    Cache::put('who', 'main');
    return [$run(jobsFor(['acme', 'globex'], function (string $tenant) {
        config(['filesystems.disks.local.root' => storage_path($tenant), 'cache.prefix' => $tenant]);
        Cache::forgetDriver();
        Cache::put('who', $tenant);
        meet();
        return [basename(Storage::path('')), Cache::get('who')];
    })), basename(Storage::path('')), Cache::get('who')];
});

compare('sub-requests', function (Closure $run) {
    Route::get('/orders/{id}', function (Request $request) {
        meet();
        return implode(' ', [$request->route('id'), request('page'), Route::input('id'), url()->current(), Auth::guard('api')->id()]);
    });
    return $run(jobsFor([1, 2], fn (int $id) => app()->handle(Request::create("http://host{$id}/orders/{$id}?page={$id}"))->getContent()));
});

inTasks('the caller after sub-requests', function (Closure $run) {
    Route::get('/me', fn () => (string) Auth::guard('api')->id());
    $ids = $run(jobsFor([1, 2], fn (int $id) => app()->handle(Request::create("http://other/me?api_token=token{$id}"))->getContent()));
    return [$ids, request()->url(), url('/a'), Route::current(), Auth::guard('api')->id()];
});

inTasks('the root and defaults of URLs', function (Closure $run) {
    Route::get('/{lang}/home', ['as' => 'home', 'uses' => fn () => '']);
    return [$run(jobsFor(['de', 'fr'], function (string $lang) {
        URL::forceRootUrl("http://{$lang}.test");
        URL::defaults(['lang' => $lang]);
        meet();
        return route('home');
    })), url('/a')];
});

foreach (['bind', 'singleton', 'scoped'] as $method) {
    compare("{$method}() again in each task", fn (Closure $run) => $run(jobsFor(['acme', 'globex', 'initech'], function (string $tenant) use ($method) {
        app()->$method('client', fn ($app, array $with) => new ArrayObject([$tenant, ...$with]));
        meet(count: 3);
        return [app('client')[0], app('client') === app('client'), [...app('client', ['x'])]];
    })));
}

inTasks('extend() of an instance, and the storage path', function (Closure $run) {
    app()->instance('client', 'shop');
    return [$run(jobsFor(['acme', 'globex'], function (string $tenant) {
        app()->extend('client', fn (string $client) => "{$tenant} {$client}");
        app()->useStoragePath("/{$tenant}");
        meet();
        return [app('client'), storage_path()];
    })), app('client'), basename(storage_path())];
});

compare('a provider that a task registers binds for all', function (Closure $run) {
    app()->bind('client', fn () => 'old');
    $run([fn () => app()->register(new class(app()) extends Illuminate\Support\ServiceProvider {
        public array $bindings = ['client' => ArrayObject::class];
    }) && true]);
    return get_debug_type(app('client'));
});
?>
--EXPECT--
arguments of make(): ["a","b"]
contextual bindings: ["report","invoice"]
a singleton is built once, and seen only when it is ready: [[["ready"],["ready"],["ready"]],["ready"],1]
a singleton that is cut short is built again: ["Cancelled",["ready"]]
a singleton that queries, wanted inside a transaction: [3,[0,3]]
a deferred provider: [[[1,"post","post"],[1,"post","post"]],[1,"post","post"]]
a facade whose root is no singleton: ["a","b"]
an instance, and the singletons built from it: [[["acme","for acme",true],["globex","for globex",true]],"none","for none"]
forgetInstance: [[[false,true],true],true]
Event::fakeFor: [[null,[["heard"],["heard"]]],["heard"]]
a tenant's disk and cache prefix: [[["acme","acme"],["globex","globex"]],"files","main"]
sub-requests: ["1 1 1 http://host1/orders/1 ","2 2 2 http://host2/orders/2 "]
the caller after sub-requests: [["1","2"],"http://localhost","http://localhost/a",null,null]
the root and defaults of URLs: [["http://de.test/de/home","http://fr.test/fr/home"],"http://localhost/a"]
bind() again in each task: [["acme",false,["acme","x"]],["globex",false,["globex","x"]],["initech",false,["initech","x"]]]
singleton() again in each task: [["acme",true,["acme","x"]],["globex",true,["globex","x"]],["initech",true,["initech","x"]]]
scoped() again in each task: [["acme",true,["acme","x"]],["globex",true,["globex","x"]],["initech",true,["initech","x"]]]
extend() of an instance, and the storage path: [[["acme shop","/acme"],["globex shop","/globex"]],"shop","storage"]
a provider that a task registers binds for all: "ArrayObject"
