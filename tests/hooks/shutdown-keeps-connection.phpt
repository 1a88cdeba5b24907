--TEST--
Shutdown code keeps the SQL connection on which a task was in mid-query
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
pcntl
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

/** $opens says whether the query can finish once the request has ended. */
function endInMidQuery(string $name, string $ending, bool $opens, float $grace = PATIENCE, string $state = ''): void
{
    [$parent, $child, $ended] = [...blockingPair(), temporaryFile()];
    if (($pid = pcntl_fork()) !== 0) {
        // Any call in the child would unwind its tasks first, so the latch is held from here.
        fclose($child);
        $latch = SqlClient::connect($name)->latch();
        fwrite($parent, $latch->query('1') . "\n");
        runUntil(new Scheduler(), 'the query arrives', fn () => $latch->arrived() === 1);
        fwrite($parent, "end\n");
        runUntil(new Scheduler(), 'the request ends', function () use ($ended) {
            clearstatcache();

            return filemtime($ended) === 1;
        });
        $opens && $latch->open();
        pcntl_waitpid($pid, $status);
        echo pcntl_wifexited($status) ? '' : ' CRASHED';

        return;
    }
    ini_set('display_errors', '0');
    ini_set('error_log', '/dev/null');
    [$db, $scheduler] = [SqlClient::connect($name), new Scheduler(grace: $grace)];
    [$id, $table, $query] = [$db->id(), $db->newTable(), fgets($child)];
    $state === 'outside' && [$db->run('BEGIN'), $db->insert($table, 'outside')];
    $scheduler->spawn(function () use ($db, $query, $table, $state) {
        $state === 'own' && [$db->run('BEGIN'), $db->insert($table, 'half')];
        $db->run($query);
        echo ' the task went on';
    });
    inTask(fn () => fgets($child));
    register_shutdown_function(fn () => touch($ended, 1));
    // A destructor runs after the tasks have been unwound, and a shutdown function before.
    $save = function () use ($db, $id, $table) {
        $now = $db->id();
        echo ' ', $now === $id ? describe($db->names($table)) : strstr($now, 'The connection was lost');
    };
    $ending === 'return' ? $GLOBALS['saver'] = new OnDestruct($save) : register_shutdown_function($save);
    $ending === 'return' || inTask(fn () => match ($ending) {
        'exit' => exit,
        'fatal' => eval('function strlen() {}'),
        'memory' => [ini_set('memory_limit', '32M'), str_repeat('x', 1 << 30)],
    });
    exit;
}

foreach (SQL_CLIENTS as $name) {
    echo "{$name}\n  it finishes:";
    array_map(fn ($ending) => endInMidQuery($name, $ending, opens: true), ['exit', 'fatal', 'memory', 'return']);
    echo "\n  in its own transaction:";
    endInMidQuery($name, 'exit', opens: true, state: 'own');
    echo "\n  in one from outside:";
    endInMidQuery($name, 'exit', opens: true, state: 'outside');
    echo "\n  it never finishes:";
    endInMidQuery($name, 'exit', opens: false, grace: str_contains($name, 'pgsql') ? PATIENCE : 0.05, state: 'own');
    echo "\n  nor can it be stopped:";
    endInMidQuery($name, 'fatal', opens: false, grace: 0.2, state: 'outside');
    echo "\n";
}
?>
--EXPECT--
PDO MySQL
  it finishes: [] [] [] []
  in its own transaction: []
  in one from outside: ["outside"]
  it never finishes: The connection was lost when the request ended, and a task's query on it outlasted the grace period
  nor can it be stopped: The connection was lost when the request ended, and a task's query on it outlasted the grace period
mysqli
  it finishes: [] [] [] []
  in its own transaction: []
  in one from outside: ["outside"]
  it never finishes: The connection was lost when the request ended, and a task's query on it outlasted the grace period
  nor can it be stopped: The connection was lost when the request ended, and a task's query on it outlasted the grace period
PDO pgsql
  it finishes: [] [] [] []
  in its own transaction: []
  in one from outside: ["outside"]
  it never finishes: []
  nor can it be stopped: The connection was lost when the request ended, and a task's query on it outlasted the grace period
pgsql
  it finishes: [] [] [] []
  in its own transaction: []
  in one from outside: ["outside"]
  it never finishes: []
  nor can it be stopped: The connection was lost when the request ended, and a task's query on it outlasted the grace period
