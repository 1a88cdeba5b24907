--TEST--
Laravel: what Eloquent switches around a call stays in its task (MySQL, PostgreSQL, no Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\{Note, Order, User};
use Illuminate\Database\Eloquent\{Builder, Model};
use Illuminate\Support\Facades\{DB, Event};

require __DIR__ . '/runs.php';
install('mysql', 'pgsql', 'sqlite');

compare('a delete beside an eager load', function (Closure $run) {
    User::resolveRelationUsing('slowOrders', function (User $user) {
        letSiblingRun();
        return $user->hasMany(Order::class);
    });
    $user = User::find(1);
    return [$run([
        fn () => User::with('slowOrders')->find([2, 3])->map(fn ($user) => $user->slowOrders->count()),
        meanwhile(fn () => $user->orders()->delete()),
    ]), Order::count()];
});

compare('a save beside a quiet one', function (Closure $run) {
    $seen = [];
    Note::saved(function (Note $note) use (&$seen) { $seen[] = $note->text; });
    $run([
        fn () => Note::withoutEvents(function () {
            letSiblingRun();
            Note::create(['text' => 'quiet']);
        }),
        meanwhile(fn () => Note::create(['text' => 'loud'])),
    ]);
    Note::create(['text' => 'after']);
    return $seen;
});

compare('guarded fields beside forceCreate', function (Closure $run) {
    Note::creating(fn (Note $note) => $note->text === 'forced' ? letSiblingRun() : null);
    $run([
        fn () => Note::forceCreate(['text' => 'forced', 'is_pinned' => 1]),
        meanwhile(fn () => Note::create(['text' => 'guarded', 'is_pinned' => 1])),
    ]);
    return [Note::orderBy('text')->pluck('is_pinned', 'text'), Model::isUnguarded()];
});

compare('timestamps, touching and broadcasting', function (Closure $run) {
    $state = fn () => [Note::isIgnoringTimestamps(), (fn () => [static::$ignoreOnTouch, static::$isBroadcasting])->call(new Note())];
    return [$run([
        fn () => Note::withoutTimestamps(fn () => Note::withoutTouching(fn () => Note::withoutBroadcasting(letSiblingRun(...)))),
        meanwhile($state),
    ]), $state()];
});

compare('isset() on a model that lazy-loads, in strict mode', function (Closure $run) {
    Model::preventAccessingMissingAttributes();
    User::resolveRelationUsing('slowOrders', function (User $user) {
        letSiblingRun();
        return $user->hasMany(Order::class);
    });
    [$first, $second] = User::select('id')->get();
    return $run([fn () => isset($first->slowOrders), meanwhile(fn () => class_basename(rescue(fn () => $second->name, fn ($error) => $error, false)))]);
});

foreach (['mysql', 'pgsql', 'sqlite'] as $driver) {
    compare("ids on {$driver}, with a listener that waits", function (Closure $run) {
        DB::listen(fn () => wait());
        $ids = $run(jobsFor(['a', 'b', 'c'], fn (string $text) => Note::create(['text' => $text])->id));
        return array_map(fn (int $id) => Note::find($id)->text, $ids);
    }, $driver);
}

compare('a model whose boot waits', function (Closure $run) {
    class ScopedOrder extends Order {
        public static int $boots = 0;
        protected $table = 'orders';

        protected static function booted(): void
        {
            self::$boots++;
            wait();
            static::addGlobalScope(fn (Builder $query) => $query->where('user_id', 1));
        }
    }
    return [$run(jobsFor([1, 2, 3], fn () => ScopedOrder::count())), ScopedOrder::$boots];
});

inTasks('a deadline during a boot', function () {
    class LateOrder extends Order {
        protected $table = 'orders';

        protected static function booted(): void
        {
            wait(20);
            static::addGlobalScope(fn (Builder $query) => $query->where('user_id', 1));
        }
    }
    $scheduler = new Scheduler();
    $task = $scheduler->spawn(LateOrder::count(...));
    $scheduler->yield();
    $task->cancel();
    $scheduler->run();
    return [$task->state()->name, LateOrder::count()];
});

compare('what a boot sets holds for all', function (Closure $run) {
    class OpenNote extends Note {
        protected static function booted(): void
        {
            static::unguard();
        }
    }
    return [$run(jobsFor([1, 2], fn () => (new OpenNote(['is_pinned' => 1]))->is_pinned)), (new OpenNote(['is_pinned' => 1]))->is_pinned];
});

compare('toArray() of one model, with an accessor that waits', function (Closure $run) {
    class Customer extends User {
        protected $table = 'users';
        protected $appends = ['rank'];

        public function getRankAttribute(): int
        {
            wait();
            return 7;
        }
    }
    $customer = Customer::find(1)->setRelation('friend', User::find(2));
    $customer->toArray();
    return $run(jobsFor([1, 2], fn () => json_encode(array_keys($customer->toArray()))));
});

compare('pretend beside a write, with the query log on', function (Closure $run) {
    return [$run([
        fn () => array_column(DB::pretend(function () {
            letSiblingRun();
            DB::table('orders')->delete();
        }), 'query'),
        meanwhile(function () {
            DB::enableQueryLog();
            DB::flushQueryLog();
            DB::table('orders')->where('user_id', 1)->delete();
            return count(DB::getQueryLog());
        }),
    ]), Order::count()];
});

compare('the children of pretend', fn (Closure $run) => [
    count(DB::pretend(fn () => $run(jobsFor([1, 2], fn (int $id) => Order::where('user_id', $id)->delete())))),
    Order::count(),
]);

compare("the caller's query log", function (Closure $run) {
    DB::enableQueryLog();
    $run(jobsFor([1, 2, 3], fn (int $id) => User::find($id)));
    return sorted(array_merge(...array_column(DB::getQueryLog(), 'bindings')));
});

compare('a table prefix', fn (Closure $run) => $run([
    function () {
        DB::setTablePrefix('old_');
        letSiblingRun();
        $sql = DB::table('users')->toSql();
        DB::setTablePrefix('');
        return $sql;
    },
    meanwhile(fn () => DB::table('users')->toSql()),
]));

compare('validation against two connections', fn (Closure $run) => $run(jobsFor(
    ['mysql', 'acme'],
    fn (string $name) => validator(['a' => 'main1', 'b' => 'acme1'], ['*' => "exists:{$name}.users,name"])->errors()->keys(),
)));
?>
--EXPECT--
a delete beside an eager load: [[[3,4],2],7]
a save beside a quiet one: ["loud","after"]
guarded fields beside forceCreate: [{"forced":1,"guarded":0},false]
timestamps, touching and broadcasting: [[null,[false,[[],true]]],[false,[[],true]]]
isset() on a model that lazy-loads, in strict mode: [true,"MissingAttributeException"]
ids on mysql, with a listener that waits: ["a","b","c"]
ids on pgsql, with a listener that waits: ["a","b","c"]
ids on sqlite, with a listener that waits: ["a","b","c"]
a model whose boot waits: [[2,2,2],1]
a deadline during a boot: ["Cancelled",2]
what a boot sets holds for all: [[1,1],1]
toArray() of one model, with an accessor that waits: ["[\"id\",\"name\",\"rank\",\"friend\"]","[\"id\",\"name\",\"rank\",\"friend\"]"]
pretend beside a write, with the query log on: [[["delete from `orders`"],1],7]
the children of pretend: [2,9]
the caller's query log: [1,2,3]
a table prefix: ["select * from `old_users`","select * from `users`"]
validation against two connections: [["b"],["a"]]
