--TEST--
Laravel: what it does in destructors parks: dispatch(), retry() and waiting for a lock (MySQL, Redis)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\{Note, User, WriteNote};
use Illuminate\Support\Facades\{Cache, DB, Queue};
use Illuminate\Support\Sleep;

require __DIR__ . '/runs.php';
install('mysql');

compare("dispatch() beside another task's transaction", fn (Closure $run) => [$run([
    fn () => DB::transaction(fn () => [User::count(), meet(), wait(50)][0]),
    function () {
        meet();
        WriteNote::dispatch('sync');
        WriteNote::dispatch('queued')->onConnection('database');
    },
]), Note::pluck('text'), Queue::connection('database')->size()]);

compare('a lock that a sibling holds', fn (Closure $run) => $run([
    fn () => Cache::lock('key', 60)->get(fn () => [meet(), wait(50), 'first'][2]),
    fn () => [meet(), Cache::lock('key', 60)->block(10, fn () => 'second')][1],
]));

inTasks('pauses', function (Closure $run) {
    $scheduler = new Scheduler();
    return array_map(fn (Closure $pause) => $scheduler->any([$pause, fn () => 'parked']), [
        fn () => retry(2, fn (int $attempt) => $attempt === 1 ? throw new Exception() : 'blocked', 5000),
        function () {
            Sleep::for(5)->seconds();
            return 'blocked';
        },
    ]);
});
?>
--EXPECT--
dispatch() beside another task's transaction: [[3,null],["sync"],1]
a lock that a sibling holds: ["first","second"]
pauses: ["parked","parked"]
