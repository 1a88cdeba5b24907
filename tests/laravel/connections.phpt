--TEST--
Laravel: tenants, read and write sides, and reconnects (MySQL, PostgreSQL)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\{Note, User};
use Illuminate\Database\Events\ConnectionEstablished;
use Illuminate\Support\Facades\{DB, Event};

require __DIR__ . '/runs.php';
install('mysql', 'pgsql');

function useTenant(string $tenant, string $connection = 'mysql'): void
{
    config(["database.connections.{$connection}" => [...config('database.connections.acme'), 'database' => env('LARAVEL_TEST_NAME') . "_{$tenant}"]]);
}

function connectionId(): int
{
    return DB::scalar('SELECT CONNECTION_ID()');
}

function kill(int $id): void
{
    connectPdo('mysql')->exec("KILL {$id}");
    while (connectPdo('mysql')->query("SELECT 1 FROM information_schema.PROCESSLIST WHERE ID = {$id}")->fetch()) {
        wait();
    }
}

compare('usingConnection', fn (Closure $run) => [$run([
    fn () => DB::usingConnection('acme', function () {
        letSiblingRun();
        return User::find(1)->name;
    }),
    meanwhile(fn () => User::find(1)->name),
]), User::find(1)->name]);

compare('a tenant connection that is purged', fn (Closure $run) => $run(jobsFor(['acme', 'globex'], function (string $tenant) use ($run) {
    useTenant($tenant, 'tenant');
    DB::purge('tenant');
    meet();
    return $run(jobsFor([1, 2], fn (int $id) => User::on('tenant')->find($id)->name));
})));

foreach (['purge', 'reconnect'] as $method) {
    inTasks("the default connection switched by {$method}", function (Closure $run) use ($method) {
        User::find(1);
        return [$run([
            function () use ($method) {
                useTenant('acme');
                DB::$method();
                letSiblingRun();
                return User::find(1)->name;
            },
            fn () => DB::transaction(function () {
                Note::create(['text' => 'kept']);
                return meanwhile(fn () => User::find(1)->name)();
            }),
        ]), User::find(1)->name, Note::pluck('text')];
    });
}

inTasks("a tenant's connection reconnects to it, and closes with its task", function (Closure $run) {
    [[$name, $id]] = $run([function () {
        useTenant('globex');
        DB::purge();
        kill(connectionId());
        return [User::find(1)->name, connectionId()];
    }]);
    for ($tries = 0; DB::scalar('SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE ID = ?', [$id]) && $tries < 1000; $tries++) {
        wait();
    }
    return [$name, $tries < 1000, User::find(1)->name];
});

foreach (['tenant' => 'a connection', 'custom' => 'a driver'] as $name => $what) {
    compare("a tenant that is chosen by extending {$what}", function (Closure $run) use ($name) {
        config(['database.connections.tenant' => ['driver' => 'custom'] + config('database.connections.mysql')]);
        return $run(jobsFor(['acme', 'globex', 'replica'], function (string $tenant) use ($name) {
            $own = ['driver' => 'mysql', 'database' => env('LARAVEL_TEST_NAME') . "_{$tenant}"];
            DB::extend($name, fn (array $config) => app('db.factory')->make($own + $config, 'tenant'));
            DB::purge('tenant');
            meet(count: 3);
            return User::on('tenant')->find(1)->name;
        }));
    });
}

compare('a driver that a task adds is there afterwards', function (Closure $run) {
    config(['database.connections.tenant' => ['driver' => 'custom']]);
    $run([fn () => DB::extend('custom', fn () => app('db.factory')->make(config('database.connections.acme'), 'tenant'))]);
    return User::on('tenant')->find(1)->name;
});

inTasks("a task's extension never reaches the shared connection", function (Closure $run) {
    kill(connectionId());
    return [$run([function () {
        DB::extend('mysql', fn () => app('db.factory')->make(config('database.connections.acme'), 'mysql'));
        return User::find(1)->name;
    }]), User::find(1)->name];
});

inTasks('the shared connection never reconnects to a tenant', function (Closure $run) {
    kill(connectionId());
    return [$run([function () {
        useTenant('globex');
        return User::find(1)->name;
    }]), User::find(1)->name];
});

compare('sticky reads reach the caller', function (Closure $run) {
    $read = fn () => User::on('split')->find(1)->name;
    return [$run([$read, $read]), $run([fn () => Note::on('split')->create(['text' => 'a'])->exists]), $read(), $run([$read, $read])];
});

inTasks('useWriteConnectionWhenReading', fn (Closure $run) => $run([
    function () {
        DB::connection('split')->useWriteConnectionWhenReading();
        letSiblingRun();
        return User::on('split')->find(1)->name;
    },
    meanwhile(fn () => User::on('split')->find(1)->name),
]));

compare('tasks connect once', function (Closure $run) {
    $pdos = $run(jobsFor([1, 2, 3], fn () => DB::getPdo()));
    return array_map(fn (PDO $pdo) => $pdo === DB::getPdo(), $pdos);
});

compare('a lost connection', function (Closure $run) {
    kill(connectionId());
    $ids = $run(jobsFor(['a', 'b', 'c'], fn (string $text) => Note::create(['text' => $text])->id));
    return [array_map(fn (int $id) => Note::find($id)->text, $ids), Note::count()];
});

compare("a reconnect beside another task's transaction", fn (Closure $run) => [$run([
    fn () => DB::transaction(function () {
        Note::create(['text' => 'a']);
        letSiblingRun();
        Note::create(['text' => 'b']);
        throw new Exception('undone');
    }),
    meanwhile(fn () => DB::reconnect()->table('notes')->insert(['text' => 'c'])),
]), Note::pluck('text')]);

compare('set-up by a listener holds for all', function (Closure $run) {
    Event::listen(fn (ConnectionEstablished $event) => $event->connection->statement('SET SESSION group_concat_max_len = 4321'));
    $read = fn () => DB::selectOne('SELECT @@group_concat_max_len AS n, SLEEP(0.05)')->n;
    return [$run([$read, $read, $read]), $read()];
});

foreach (['mysql' => 'SELECT SLEEP(30)', 'pgsql' => 'SELECT pg_sleep(30)'] as $driver => $slow) {
    inTasks("a deadline cuts one query on {$driver}", function (Closure $run) use ($slow) {
        User::find(1);
        $cut = fn (Closure $work) => fn () => class_basename(rescue(fn () => (new Scheduler())->timeout(0.2, $work), fn ($error) => $error, false));
        $others = jobsFor([1, 2, 3], fn (int $id) => User::find($id)->name);
        return [
            $run([$cut(fn () => DB::select($slow)), ...$others]),
            $run([$cut(fn () => DB::transaction(fn () => [Note::create(['text' => 'a']), DB::select($slow)])), ...$others]),
            Note::count(),
        ];
    }, $driver);

    inTasks('and the transactions that wait behind it go on', function (Closure $run) use ($slow) {
        $write = fn () => DB::transaction(fn () => Note::create(['text' => 'a'])->exists);
        $write();
        $cut = fn () => (new Scheduler())->timeout(0.2, fn () => DB::transaction(fn () => DB::transaction(fn () => DB::select($slow))));
        return [$run([$cut, $write, $write]), $write(), Note::count()];
    }, $driver);
}

inTasks('a connection that is lost before its commit', function (Closure $run) {
    // Without a pool, the log says that the transaction was rolled back.
    ini_set('error_log', '/dev/null');
    $write = fn (bool $isLost) => DB::transaction(fn () => [Note::create(['text' => 'a']), $isLost && kill(connectionId())][1]);
    return [array_map(is_string(...), $run(jobsFor([true, false, false], $write))), $write(false), Note::count()];
});
?>
--EXPECT--
usingConnection: [["acme1","main1"],"main1"]
a tenant connection that is purged: [["acme1","acme2"],["globex1","globex2"]]
the default connection switched by purge: [["acme1","main1"],"main1",["kept"]]
the default connection switched by reconnect: [["acme1","main1"],"main1",["kept"]]
a tenant's connection reconnects to it, and closes with its task: ["globex1",true,"main1"]
a tenant that is chosen by extending a connection: ["acme1","globex1","replica1"]
a tenant that is chosen by extending a driver: ["acme1","globex1","replica1"]
a driver that a task adds is there afterwards: "acme1"
a task's extension never reaches the shared connection: [["main1"],"main1"]
the shared connection never reconnects to a tenant: [["main1"],"main1"]
sticky reads reach the caller: [["replica1","replica1"],[true],"main1",["main1","main1"]]
useWriteConnectionWhenReading: ["main1","replica1"]
tasks connect once: [true,true,true]
a lost connection: [["a","b","c"],3]
a reconnect beside another task's transaction: [["Exception: undone",true],["c"]]
set-up by a listener holds for all: [[4321,4321,4321],4321]
a deadline cuts one query on mysql: [["TimeoutException","main1","main2","main3"],["TimeoutException","main1","main2","main3"],0]
and the transactions that wait behind it go on: [["TimeoutException: Timed out after 0.2 s",true,true],true,4]
a deadline cuts one query on pgsql: [["TimeoutException","main1","main2","main3"],["TimeoutException","main1","main2","main3"],0]
and the transactions that wait behind it go on: [["TimeoutException: Timed out after 0.2 s",true,true],true,4]
a connection that is lost before its commit: [[true,false,false],false,3]
