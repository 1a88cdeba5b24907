--TEST--
PostgreSQL's extensions never use memory that another task or a cancellation has freed
--EXTENSIONS--
openssl
pdo_pgsql
pgsql
sockets
--ENV--
MALLOC_PERTURB_=165
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

$scheduler = new Scheduler();
$pdo = connectPdo('pgsql');

section('a bound variable that another task replaces');
$name = str_repeat('a', 40);
$latch = new PgsqlLatch();
$table = (new SqlClient('pgsql', $pdo))->newTable();
($locker = connectPdo('pgsql'))->exec("BEGIN; LOCK TABLE {$table}");
$statement = $pdo->prepare("SELECT ?::text, (SELECT 1 FROM {$table})");
$statement->bindParam(1, $name);
$task = $scheduler->spawn(fn () => $statement->execute() ? $statement->fetchColumn() : null);
letTasksPark($scheduler);
$name = null;
$reuse = str_repeat('b', 40);
$locker->exec('COMMIT');
show('sent', $task->await(PATIENCE) === str_repeat('a', 40));

section('a result that arrives row by row');
show('rows', $scheduler->all([
    function () use ($pdo) {
        ($statement = $pdo->prepare('SELECT generate_series(1, 5)', [PDO::ATTR_PREFETCH => 0]))->execute();
        for ($rows = 0; $statement->fetch(); $rows++) {
            usleep(1000);
        }

        return $rows;
    },
    fn () => $pdo->query('SELECT 7')->fetchColumn(),
], PATIENCE));

section('persistent links');
final class Kept
{
    public static array $links = [];
}
$cancelled = fn (Closure $call) => fn () => inTask(fn () => [Scheduler\Task::current()->cancel(), $call()]);
Kept::$links[] = $link = pg_pconnect(pgsqlSettings());
pg_query($link, 'BEGIN');
attempt('query', $cancelled(fn () => pg_query($link, $latch->query('1'))));
attempt('that link', fn () => @pg_query($link, 'SELECT 1'));
Kept::$links[] = $link = pg_pconnect(pgsqlSettings());
show('a new link', pg_fetch_result(pg_query($link, 'SELECT 1'), 0, 0));
attempt('connect', $cancelled(fn () => [pg_pconnect(pgsqlSettings()), sleep(3600)]));
show('the earlier link', [is_bool(pg_ping($link)), pg_close($link)]);
?>
--EXPECT--
-- a bound variable that another task replaces
sent: true
-- a result that arrives row by row
rows: [5, 7]
-- persistent links
query: throws CancelledError
that link: false
a new link: "1"
connect: throws CancelledError
the earlier link: [true, true]
