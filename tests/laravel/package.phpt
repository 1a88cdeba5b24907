--TEST--
Laravel: the package pools connections and reports failures (MySQL, PostgreSQL)
--SKIPIF--
<?php require __DIR__ . '/skip.php'; ?>
--INI--
opcache.enable_cli=1
opcache.file_update_protection=0
--FILE--
<?php

use App\{Note, User};
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Database\Connectors\MySqlConnector;
use Illuminate\Support\Facades\DB;

require __DIR__ . '/runs.php';
install('mysql', 'pgsql', 'sqlite');

/** Each query waits for a lock that is released only once the server has all of them, which proves that they overlap. */
function overlapping(Closure $run, string $name, string $columns, int $count = 3): array
{
    $table = uniqueName();
    $isMysql = DB::connection($name)->getDriverName() === 'mysql';
    $holder = connectPdo($isMysql ? 'mysql' : 'pgsql');
    $holder->exec("CREATE TABLE {$table} (id INT)");
    $holder->exec("INSERT INTO {$table} VALUES (1)");
    $holder->exec($isMysql ? "LOCK TABLES {$table} WRITE" : "BEGIN; LOCK TABLE {$table}");
    $waiting = $isMysql
        ? "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE STATE LIKE 'Waiting for table%' AND INFO LIKE '%{$table}%'"
        : "SELECT COUNT(*) FROM pg_locks WHERE NOT granted AND relation = '{$table}'::regclass";
    $results = $run([
        ...jobsFor(range(1, $count), fn () => json_encode(array_values((array) DB::connection($name)->selectOne(
            "SELECT {$columns} FROM " . ($isMysql ? 'test' : 'public') . ".{$table}",
        )), JSON_UNESCAPED_SLASHES)),
        function () use ($holder, $waiting, $count, $isMysql) {
            for ($tries = 0; ($arrived = $holder->query($waiting)->fetchColumn()) < $count && $tries < 3000; $tries++) {
                wait(5);
            }
            $holder->exec($isMysql ? 'UNLOCK TABLES' : 'COMMIT');
            return "{$arrived} at once";
        },
    ]);
    $holder->exec("DROP TABLE {$table}");
    return str_replace([env('LARAVEL_TEST_NAME') . '_', '"'], '', array_values(array_unique($results)));
}

function connectionsUsed(Closure $run, string $name = 'mysql'): int
{
    return count(array_unique($run(jobsFor(range(1, 5), fn () => DB::connection($name)->selectOne('SELECT CONNECTION_ID() AS id, SLEEP(0.15)')->id))));
}

const MYSQL = "DATABASE(), @@time_zone, @@collation_connection, @@sql_mode LIKE '%ONLY_FULL_GROUP_BY%'";

withPackage('the default connection', fn (Closure $run) => overlapping($run, 'mysql', MYSQL, count: 8));
withPackage('PostgreSQL', fn (Closure $run) => overlapping($run, 'pgsql', "current_schema(), current_setting('TimeZone')"));
withPackage('the read side, then the sticky write side', fn (Closure $run) => [
    overlapping($run, 'split', 'DATABASE()'),
    Note::on('split')->create(['text' => 'a'])->exists,
    overlapping($run, 'split', 'DATABASE()'),
]);
withPackage('after a reconnect', fn (Closure $run) => [User::count(), DB::reconnect() && true, overlapping($run, 'mysql', MYSQL)]);
withPackage("a tenant's connection", fn (Closure $run) => $run([function () use ($run) {
    config(['database.connections.mysql.database' => env('LARAVEL_TEST_NAME') . '_globex']);
    DB::purge();
    return overlapping($run, 'mysql', 'DATABASE()');
}]));
withPackage('a later SET', function (Closure $run) {
    DB::statement("SET time_zone = '+01:00'");
    return overlapping($run, 'mysql', '@@time_zone');
});
withPackage('transactions overlap', fn (Closure $run) => [
    $run(jobsFor(['a', 'b'], fn (string $text) => DB::transaction(fn () => [Note::create(['text' => $text]), meet(), Note::pluck('text'), meet()][2]))),
    Note::count(),
]);
withPackage("the application's own connector", function (Closure $run) {
    app()->bind('db.connector.mysql', fn () => new class extends MySqlConnector {
        public function connect(array $config): PDO
        {
            return parent::connect(['timezone' => '+02:00'] + $config);
        }
    });
    return overlapping($run, 'mysql', '@@time_zone');
});
withPackage('sizes', function (Closure $run) {
    config(['scheduler.pool' => 2, 'scheduler.pools.acme' => 1]);
    return [connectionsUsed($run), connectionsUsed($run, 'acme')];
});
withPackage('a size of 0', function () {
    config(['scheduler.pool' => 0]);
    return caught(DB::getPdo(...))();
});

withPackage('a failure that nobody observed', function () {
    $reported = new ArrayObject();
    app(ExceptionHandler::class)->reportable(fn (DomainException $error) => [$reported[] = $error->getMessage(), false][1]);
    foreach ([new Scheduler(), app(Scheduler::class)] as $index => $scheduler) {
        $scheduler->spawn(fn () => throw new DomainException("lost {$index}"));
        $scheduler->run();
    }
    return [...$reported];
});
?>
--EXPECT--
the default connection: ["[main,+05:00,utf8mb4_unicode_ci,1]","8 at once"]
PostgreSQL: ["[main,Asia/Tokyo]","3 at once"]
the read side, then the sticky write side: [["[replica]","3 at once"],true,["[main]","3 at once"]]
after a reconnect: [3,true,["[main,+05:00,utf8mb4_unicode_ci,1]","3 at once"]]
a tenant's connection: [["[globex]","3 at once"]]
a later SET: ["[+01:00]","3 at once"]
transactions overlap: [[["a"],["b"]],2]
the application's own connector: ["[+02:00]","3 at once"]
sizes: [2,1]
a size of 0: "InvalidArgumentException: The pool of [mysql] in config/scheduler.php must be at least 1."
a failure that nobody observed: ["lost 0","lost 1"]
