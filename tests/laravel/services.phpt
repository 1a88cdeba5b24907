--TEST--
Laravel: mail, Http, the cache, Redis and queues in tasks (MySQL)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\{Note, Receipt, User, WriteNote};
use Illuminate\Notifications\Messages\MailMessage;
use Illuminate\Notifications\Notification;
use Illuminate\Support\Facades\{Artisan, Cache, DB, Http, Mail, Queue, Redis};
use Illuminate\Support\Str;

require __DIR__ . '/runs.php';
require __DIR__ . '/../support/LoopbackServer.php';
require __DIR__ . '/../support/SmtpServer.php';
install('mysql');
$http = new LoopbackServer();
$smtp = new SmtpServer(replyDelay: 1);
putenv("MAIL_PORT={$smtp->port}");

function mailbox(SmtpServer $smtp): array
{
    return [...sorted(array_map(function (array $mail): string {
        $parts = explode('Content-Type: text/html', quoted_printable_decode($mail['body']));
        $kinds = array_map(fn (string $part) => str_contains($part, '<table') ? 'html' : 'text', $parts);
        return implode(' ', [$mail['from'], ...$mail['to'], $mail['subject'], ...$kinds, Str::match('/main\d/', $mail['body'])]);
    }, $smtp->takeMessages())), ...$smtp->takeErrors()];
}

function failureOf(Closure $work): string
{
    return class_basename((new Scheduler())->settle([$work], timeout: 0.3)[0]->error() ?? 'none');
}

compare('Markdown mail in three locales', function (Closure $run) use ($smtp) {
    $run(jobsFor([[1, 'fr'], [2, 'de'], [3, 'en']], fn (array $to) => Mail::to("u{$to[0]}@example.test")->locale($to[1])->send(new Receipt("u{$to[0]}", $to[0]))));
    return [mailbox($smtp), __('Hello')];
});

compare('notifications', function (Closure $run) use ($smtp) {
    final class Welcome extends Notification {
        public function via(): array
        {
            return ['mail'];
        }

        public function toMail(User $user): MailMessage
        {
            wait();
            return (new MailMessage())->subject(__('Hello'))->line($user->name);
        }
    }
    $run(jobsFor(User::find([1, 2]), fn (User $user) => $user->notify((new Welcome())->locale($user->id === 1 ? 'fr' : 'de'))));
    return mailbox($smtp);
});

inTasks('alwaysTo, and a sender from the configuration', function (Closure $run) use ($smtp) {
    $send = fn (string $to) => Mail::raw('text', fn ($mail) => $mail->to("{$to}@example.test")->subject($to));
    $run([
        fn () => [config(['mail.from.address' => 'acme@example.test']), $send('a')],
        fn () => [Mail::alwaysTo('test@example.test'), letSiblingRun(), $send('b')],
        meanwhile(fn () => $send('c')),
    ]);
    $send('d');
    return mailbox($smtp);
});

inTasks('Http calls overlap, with pools too', fn (Closure $run) => $run([
    fn () => Http::get($http->url('/barrier/' . getmypid() . '/3/a'))->body(),
    fn () => collect(Http::pool(fn ($pool) => array_map(fn ($text) => $pool->get($http->url('/barrier/' . getmypid() . "/3/{$text}")), ['b', 'c'])))
        ->map->body()->sort()->values(),
]));

inTasks('a deadline cuts Http', fn () => [
    failureOf(fn () => Http::get($http->url('/stall/never/a'))),
    failureOf(fn () => Http::retry(3)->get($http->url('/stall/never/a'))),
    failureOf(fn () => Http::pool(fn ($pool) => [$pool->get($http->url('/stall/never/a')), $pool->get($http->url('/echo/b'))])),
    failureOf(fn () => Http::async()->get($http->url('/stall/never/a'))->wait()),
    Http::get($http->url('/echo/after'))->body(),
]);

compare('Http::fake records every call', function (Closure $run) {
    Http::fake(fn ($request) => Http::response([wait(), $request->url()][1]));
    return [$run(jobsFor(['a', 'b'], fn (string $host) => Http::get("http://{$host}.test")->body())), Http::recorded()->count()];
});

compare('remember computes once', function (Closure $run) {
    $count = 0;
    $compute = function () use (&$count) {
        $count++;
        wait();
        return "value {$count}";
    };
    return $run(jobsFor([1, 2, 3], fn () => Cache::remember('key', 60, $compute)));
});

compare('a store that a task makes is shared', function (Closure $run) {
    $run(jobsFor(['a', 'b'], fn (string $key) => Cache::store('array')->put($key, 1)));
    return Cache::store('array')->many(['a', 'b']);
});

compare('Redis pipelines, transactions and locks', fn (Closure $run) => [$run(jobsFor(['a', 'b', 'c'], fn (string $key) => [
    Cache::putMany([$key => $key, "{$key}2" => 2], 60),
    Redis::pipeline(fn ($pipe) => [$pipe->set($key, $key), wait(), $pipe->get($key)]),
    Redis::transaction(fn ($multi) => [$multi->incr("n{$key}"), wait(), $multi->incr("n{$key}")]),
    Cache::lock('lock', 10)->betweenBlockedAttemptsSleepFor(1)->block(30, fn () => Cache::put('sum', Cache::get('sum', 0) + 1)),
    Cache::get($key),
])), (int) Cache::get('sum')]);

compare('queued jobs', function (Closure $run) {
    $push = fn (string $queue) => function () use ($queue) {
        WriteNote::dispatch($queue)->onConnection($queue);
    };
    $undone = fn () => DB::transaction(function () {
        WriteNote::dispatch('undone')->onConnection('redis')->afterCommit();
        wait();
        throw new Exception();
    });
    $run([$undone, ...array_map($push, ['sync', 'redis', 'database', 'redis', 'database'])]);
    $sizes = [Queue::connection('redis')->size(), Queue::connection('database')->size()];
    $run(jobsFor(['redis', 'redis', 'database', 'database'], fn (string $queue) => Queue::connection($queue)->pop()->fire()));
    return [$sizes, sorted(Note::pluck('text'))];
});

compare('one command, called twice', function (Closure $run) {
    Artisan::command('greet {name}', function () {
        wait();
        $this->line($this->argument('name'));
    });
    return $run(jobsFor(['a', 'b'], fn (string $name) => [Artisan::call('greet', ['name' => $name]), wait(), trim(Artisan::output())][2]));
});

compare('and in a transaction that its first call waits for', function (Closure $run) {
    Artisan::command('count', fn () => App\User::count());
    return $run([
        fn () => [meet(), Artisan::call('count')][1],
        fn () => Illuminate\Support\Facades\DB::transaction(fn () => [meet(), wait(50), Artisan::call('count')][2]),
    ]);
});

inTasks('retry() and rescue() let a deadline through', function (Closure $run) {
    $calls = new ArrayObject();
    $slow = fn () => [$calls[] = 'call', sleep(60)];
    $cut = fn (Closure $work) => fn () => (new Scheduler())->timeout(0.2, fn () => [$work(), $calls[] = 'went on']);
    return [$run([
        $cut(fn () => retry(3, $slow)),
        $cut(fn () => retry(3, $slow, when: fn () => true)),
        $cut(fn () => rescue($slow)),
        fn () => retry([1, 1], fn (int $attempt) => $attempt < 3 ? throw new Exception() : rescue(fn () => throw new Exception(), $attempt, false)),
        fn () => retry(3, fn (int $attempt) => throw new Exception("attempt {$attempt}"), when: fn () => false),
    ]), [...$calls]];
});
?>
--EXPECT--
Markdown mail in three locales: [["shop@example.test u1@example.test Bonjour u1 text html main1","shop@example.test u2@example.test Hallo u2 text html main2","shop@example.test u3@example.test Hello u3 text html main3"],"Hello"]
notifications: ["shop@example.test main1@example.test Bonjour text html main1","shop@example.test main2@example.test Hallo text html main2"]
alwaysTo, and a sender from the configuration: ["acme@example.test a@example.test a text ","shop@example.test c@example.test c text ","shop@example.test d@example.test d text ","shop@example.test test@example.test b text "]
Http calls overlap, with pools too: ["a",["b","c"]]
a deadline cuts Http: ["TimeoutException","TimeoutException","TimeoutException","TimeoutException","after"]
Http::fake records every call: [["http://a.test","http://b.test"],2]
remember computes once: ["value 1","value 1","value 1"]
a store that a task makes is shared: {"a":1,"b":1}
Redis pipelines, transactions and locks: [[[true,[true,"a"],[1,2],true,"a"],[true,[true,"b"],[1,2],true,"b"],[true,[true,"c"],[1,2],true,"c"]],3]
queued jobs: [[2,2],["database","database","redis","redis","sync"]]
one command, called twice: ["a","b"]
and in a transaction that its first call waits for: [3,3]
retry() and rescue() let a deadline through: [["TimeoutException: Timed out after 0.2 s","TimeoutException: Timed out after 0.2 s","TimeoutException: Timed out after 0.2 s",3,"Exception: attempt 1"],["call","call","call"]]
