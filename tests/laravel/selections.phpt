--TEST--
Laravel: the locale, the user and the log context follow the task (MySQL)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\User;
use Illuminate\Auth\Events\{Login, Validated};
use Illuminate\Log\Events\MessageLogged;
use Illuminate\Support\Facades\{App, Auth, Event, Gate, Lang, Log};
use Illuminate\Support\{Carbon, Number, Str};
use Illuminate\Support\Traits\Localizable;

require __DIR__ . '/runs.php';
install('mysql');

function words(): string
{
    return implode(' ', [App::getLocale(), __('Hello'), __('shop.name'), Carbon::create(2024, 1, 1)->monthName]);
}

function logLines(): ArrayObject
{
    $lines = new ArrayObject();
    Event::listen(fn (MessageLogged $line) => $lines[$line->message] = $line->context);
    return $lines;
}

compare('withLocale', fn (Closure $run) => [$run(jobsFor(['fr', 'de'], fn (string $locale) => (new class { use Localizable; })->withLocale(
    $locale,
    fn () => [meet(), words(), meet()][1],
))), words()]);

inTasks('setLocale', fn (Closure $run) => [$run([
    function () use ($run) {
        App::setLocale('fr');
        letSiblingRun();
        return $run([words(...)]);
    },
    meanwhile(words(...)),
]), words()]);

compare('a handler of missing translations that waits', function (Closure $run) {
    Lang::handleMissingKeysUsing(fn (string $key) => [wait(), "<{$key}>"][1]);
    return $run(jobsFor(['a', 'b'], __(...)));
});

compare('numbers, frozen UUIDs and a test time', fn (Closure $run) => $run([
    fn () => Number::withLocale('de', fn () => Carbon::withTestNow('2001-01-01', function () {
        Str::freezeUuids(fn () => letSiblingRun());
        return [Number::format(1234.5), now()->year];
    })),
    meanwhile(fn () => [Number::format(1234.5), now()->year === 2001, Str::uuid() == Str::uuid()]),
]));

inTasks('the user', function (Closure $run) {
    Gate::define('administer', fn (User $user) => [wait(), $user->id === 1][1]);
    Auth::setUser(User::find(3));
    return [$run([
        ...jobsFor([1, 2], function (int $id) {
            Auth::onceUsingId($id);
            meet('all', 3);
            return [Auth::id(), request()->user()->id, Gate::allows('administer')];
        }),
        fn () => [meet('all', 3), Auth::id()][1],
    ]), Auth::id()];
});

inTasks('a guest beside a task that makes the guard', fn (Closure $run) => [$run([
    fn () => [Auth::onceUsingId(1)->id, letSiblingRun()][0],
    meanwhile(fn () => Auth::id()),
]), Auth::id()]);

compare('credentials, with a listener that waits', function (Closure $run) {
    Event::listen(fn (Validated $event) => meet());
    return $run(jobsFor(['main1', 'main2'], fn (string $name) => Auth::once(['name' => $name, 'password' => 'secret']) ? Auth::user()->name : null));
});

compare('a remembered user signs in once', function (Closure $run) {
    $logins = new ArrayObject();
    Event::listen(fn (Login $event) => $logins[] = $event->user->id);
    $hash = method_exists(Auth::guard(), 'hashPasswordForCookie') ? Auth::hashPasswordForCookie(User::find(2)->password) : User::find(2)->password;
    request()->cookies->set(Auth::getRecallerName(), "2|remember2|{$hash}");
    return [$run([Auth::id(...), Auth::id(...)]), Auth::id(), [...$logins]];
});

inTasks('the default guard', function (Closure $run) {
    request()->query->set('api_token', 'token2');
    return [$run([
        fn () => [Auth::shouldUse('api'), letSiblingRun(), Auth::id()][2],
        meanwhile(fn () => Auth::id()),
    ]), Auth::getDefaultDriver()];
});

foreach (['a channel that the caller has used' => true, 'a channel that a task makes' => false] as $label => $isUsed) {
    inTasks($label, function (Closure $run) use ($isUsed) {
        $lines = logLines();
        Log::shareContext(['request' => 7]);
        $isUsed && Log::channel();
        $run(jobsFor(['a', 'b'], function (string $name) {
            Log::shareContext(["shared-{$name}" => 1]);
            Log::withContext(['job' => $name]);
            meet();
            Log::info($name);
        }));
        Log::info('caller');
        $lines->ksort();
        return $lines;
    });
}
?>
--EXPECT--
withLocale: [["fr Bonjour The shop janvier","de Hallo The shop Januar"],"en Hello The shop January"]
setLocale: [[["fr Bonjour The shop janvier"],"en Hello The shop January"],"en Hello The shop January"]
a handler of missing translations that waits: ["<a>","<b>"]
numbers, frozen UUIDs and a test time: [["1.234,5",2001],["1,234.5",false,false]]
the user: [[[1,1,true],[2,2,false],3],3]
a guest beside a task that makes the guard: [[1,null],null]
credentials, with a listener that waits: ["main1","main2"]
a remembered user signs in once: [[2,2],2,[2]]
the default guard: [[2,null],"web"]
a channel that the caller has used: {"a":{"request":7,"shared-a":1,"job":"a"},"b":{"request":7,"shared-b":1,"job":"b"},"caller":{"request":7}}
a channel that a task makes: {"a":{"request":7,"shared-a":1,"job":"a"},"b":{"shared-b":1,"request":7,"job":"b"},"caller":{"request":7}}
