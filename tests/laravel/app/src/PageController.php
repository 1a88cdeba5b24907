<?php

declare(strict_types=1);

namespace App;

use Illuminate\Support\Facades\Auth;
use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Http;
use Illuminate\Support\Facades\Log;
use Illuminate\Support\Facades\Mail;
use Illuminate\Support\Facades\Redis;
use PageRequest;

/** A page of thirteen parts, for PageRunner. */
final class PageController
{
    public function __invoke(PageRequest $page): string
    {
        config(['mail.mailers.smtp.port' => $page->smtpPort, 'logging.default' => 'errorlog']);
        $token = $page->token;
        $id = ($token % 3) + 1;
        $other = ($id % 3) + 1;
        $slow =
            static fn(object $query): object => $query->whereRaw('(SELECT s FROM (SELECT SLEEP(?) AS s) AS pause) = 0', [
                $page->delay,
            ]);

        $page->part('user', "main{$id}", static fn() => $slow(User::query())->findOrFail($id)->name);
        $page->part('orders', $other + 1, static fn() => $slow(User::with('orders'))->find($other)->orders->count());
        $page->part(
            'total',
            $id * 10 * ($id + 1),
            static fn() => (int) $slow(Order::where('user_id', $id))->sum('total'),
        );
        $page->part(
            'token',
            "t{$token}",
            static fn() => DB::selectOne('SELECT ? AS t, SLEEP(?)', ["t{$token}", $page->delay])->t,
        );
        $page->part('replica', "replica{$id}", static fn() => $slow(User::on('split'))->find($id)->name);
        $page->part(
            'report',
            "main{$other} {$token}",
            static fn() => DB::connection(
                'pgsql',
            )->selectOne("SELECT name || ' ' || ? AS t, pg_sleep(?) FROM users WHERE id = ?", [
                $token,
                $page->delay,
                $other,
            ])->t,
        );
        $page->part('note', "n{$token}", static fn() => DB::transaction(static function () use ($token, $slow): string {
            $note = $slow(Note::query())->find(Note::create(['text' => "n{$token}"])->id);
            $note->delete();

            return $note->text;
        }));
        $page->part('cache', "c{$token}", static fn() => Cache::remember(
            "part{$token}",
            5,
            static fn() => "c{$token}",
        ));
        $page->part('redis', "r{$token}", static fn() => Redis::echo("r{$token}"));
        $page->part('reviews', "h{$token}", static fn() => Http::get($page->url("h{$token}"))->body());
        $page->part('prices', ["p{$token}", "q{$token}"], static function () use ($page, $token): array {
            $responses = Http::pool(static fn($pool) => [
                $pool->get($page->url("p{$token}")),
                $pool->get($page->url("q{$token}")),
            ]);

            return [$responses[0]->body(), $responses[1]->body()];
        });
        $page->part(
            'profile',
            "<title>main{$other}</title>\n{$other} has " . ($other + 1) . " orders\n",
            static function () use ($other, $slow): string {
                Auth::setUser($slow(User::query())->find($other));
                Log::withContext(['user' => $other]);

                return view('profile', ['user' => Auth::user()])->render();
            },
        );
        $page->mail('receipt', static fn(string $to) => Mail::to($to)->locale('fr')->send(new Receipt($to, $id)));

        return $page->respond(static fn(): array => array_keys(array_filter([
            'the locale has changed' => __('Hello') !== 'Hello',
            'a user is signed in' => $_GET['mode'] === 'tasks' && Auth::hasUser(),
            'a transaction is open' => DB::transactionLevel() !== 0 || DB::getPdo()->inTransaction(),
            'half a transaction was kept' => Note::count() !== 0,
            'a relation lost its constraint' => User::find($id)->orders()->count() !== ($id + 1),
            'Redis is out of step' => Redis::echo('after') !== 'after',
        ])));
    }
}
