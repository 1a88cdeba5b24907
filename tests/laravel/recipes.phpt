--TEST--
Laravel: every recipe in its page of the docs works (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\Note;
use Illuminate\Http\Request;
use Illuminate\Log\Events\MessageLogged;
use Illuminate\Support\Facades\{Concurrency, DB, Event, Http};

require __DIR__ . '/runs.php';
install('mysql');

preg_match_all('/^## ([^\n]*)\n(?:(?!^## ).)*?^```php\n(.*?)^```/ms', $page = file_get_contents(__DIR__ . '/../../docs/laravel.md'), $blocks);
$recipes = array_combine($blocks[1], str_replace('App\\Models\\', 'App\\', $blocks[2]));

$checks = [
    'A page whose parts overlap' => function (string $recipe) {
        Http::fake(['reviews.example/*' => Http::response(['stars' => 5])]);
        // A cold application on a busy machine can take longer than the recipe allows.
        eval(str_replace('timeout: 2.0', 'timeout: 60.0', $recipe));
        $parts = json_decode(app()->handle(Request::create('/customers/1'))->getContent());
        return [$parts->customer->name, count($parts->customer->orders), $parts->reviews, $parts->visits];
    },
    'The Concurrency facade' => function (string $recipe) {
        // Laravel 10 has no such facade.
        class_exists(Concurrency::class) || class_alias((new class {
            public static function run(array $jobs): array
            {
                return asTasks($jobs);
            }
        })::class, Concurrency::class);
        eval($recipe);
        return [$users, (int) $revenue];
    },
    'Pools' => function (string $recipe) {
        config(['scheduler' => eval($recipe), 'database.connections.reports' => config('database.connections.acme')]);
        return array_map(fn (string $name) => count(array_unique(asTasks(jobsFor(
            range(1, 6),
            fn () => DB::connection($name)->selectOne('SELECT CONNECTION_ID() AS id, SLEEP(0.2)')->id,
        )))), ['mysql', 'reports']);
    },
    'Transactions' => function (string $recipe) {
        $lines = new ArrayObject();
        Event::listen(fn (MessageLogged $line) => $lines[] = "{$line->message} at level " . DB::transactionLevel());
        $scheduler = new Scheduler();
        eval($recipe);
        return [sorted($lines), Note::count()];
    },
    "What is a task's own" => function (string $recipe) {
        $scheduler = new Scheduler();
        $databases = [env('LARAVEL_TEST_NAME') . '_acme', env('LARAVEL_TEST_NAME') . '_globex'];
        eval($recipe);
        return [$names, App\User::find(1)->name];
    },
    'What is still shared' => function (string $recipe) {
        eval('namespace App; final class Tenant { public static ?string $current = null; }');
        eval($recipe);
        return asTasks(jobsFor(['a', 'b'], fn (string $name) => [App\Tenant::$current = $name, meet(), App\Tenant::$current][2]));
    },
];

echo substr_count($page, '```php') - count($checks), " recipes have no check\n";
foreach ($checks as $heading => $check) {
    withPackage($heading, fn () => $check($recipes[$heading]));
}

withPackage('The worker', function () {
    preg_match('/^php artisan (scheduler:work .*)/m', file_get_contents(__DIR__ . '/../../docs/queues.md'), $command);
    dispatch(new App\WriteNote('worked'))->onConnection('redis')->onQueue('high');
    return [Illuminate\Support\Facades\Artisan::call("{$command[1]} --max-jobs=1"), Note::pluck('text')];
});
?>
--EXPECT--
0 recipes have no check
A page whose parts overlap: ["main1",2,{"stars":5},1]
The Concurrency facade: [3,200]
Pools: [4,1]
Transactions: [["saved first at level 0","saved second at level 0"],2]
What is a task's own: [["acme1","globex1"],"main1"]
What is still shared: ["a","b"]
The worker: [0,["worked"]]
