--TEST--
A stopped task's session locks are released, and nobody else's
--EXTENSIONS--
mysqli
pdo_mysql
pdo_pgsql
pgsql
--FILE--
<?php
require __DIR__ . '/support/hooks.php';

ini_set('error_log', temporaryFile());
$scheduler = new Scheduler();
$newLock = fn () => random_int(1, 1 << 30);
$stop = function (Closure $body) use ($scheduler) {
    $task = $scheduler->spawn(function () use ($body, &$isReady) {
        $kept = $body();
        $isReady = true;
        sleep(3600);
    });
    runUntil($scheduler, 'it sleeps', function () use (&$isReady, $task) { return $isReady || $task->isDone(); });
    $task->cancel();
    resultOf($task) === 'throws CancelledError' || throw $task->error();
};

foreach (SQL_CLIENTS as $name) {
    [$db, $observer, $faults] = [SqlClient::connect($name), SqlClient::connect($name), []];
    [$id, $outside] = [$db->id(), $newLock()];
    $db->run($db->locking($outside));
    $check = function (string $what, int $lock, bool $isLocked = false) use ($db, $observer, $id, $outside, &$faults) {
        if ([$observer->isLocked($lock), $observer->isLocked($outside), $db->id()] !== [$isLocked, true, $id]) {
            $faults[] = $what;
        }
    };

    $lock = $newLock();
    $stop(fn () => [$db->run($db->locking($lock)), $db->run(strtolower($db->locking($lock)))]);
    $check('taken twice', $lock);

    // Prepared before there are tasks.
    $sql = $db->locking(['pgsql' => '$1', 'PDO pgsql' => ':name'][$name] ?? '?');
    $statement = $name === 'pgsql' ? pg_prepare($db->link, 'take', $sql) : $db->link->prepare($sql);
    $take = fn (int $lock) => match ($name) {
        'pgsql' => pg_execute($db->link, 'take', [$lock]),
        'mysqli' => $statement->bind_param('s', $lock) && $statement->execute() && $statement->get_result(),
        'PDO pgsql' => $statement->bindValue('name', $lock) && $statement->execute(),
        'PDO MySQL' => $statement->execute([$lock]) && $statement->fetchAll(),
    };
    $stop(fn () => $take($lock));
    $check('a parameter', $lock);

    $stop(fn () => [$take($outside), $db->run($db->unlocking($outside))]);
    $check('released by itself', $lock);
    $stop(fn () => $db->run("SELECT 1 /* {$db->locking($outside)} */, '{$db->locking('name')}'"));
    $check('in a comment and a string', $lock);

    $stop(fn () => [$take($lock), outcome(fn () => @$db->run("{$db->unlocking($lock)}, nothing"))]);
    $check('a release that fails', $lock);

    $sleepWith = fn (int $lock) => fn () => [$db->run($db->locking($lock)), Scheduler\Task::current()->cancel(), sleep(3600)];
    outcome(fn () => $scheduler->timeout(3600, $sleepWith($lock)));
    $check('in a stand-in', $lock);

    $inner = $newLock();
    inTask(function () use ($scheduler, $db, $lock, $inner) {
        $db->run($db->locking($lock));
        outcome(fn () => $scheduler->timeout(0.001, fn () => [$scheduler->shield(fn () => $db->run($db->locking($inner))), sleep(3600)]));
    });
    $check('inside a timeout', $inner);
    $check('a task that returns', $lock, isLocked: true);
    outcome(fn () => inTask(fn () => [$db->run($db->locking($inner)), throw new Failure()]));
    $check('a task that throws', $inner, isLocked: true);

    [$lock, $latch] = [$newLock(), $db->latch()];
    $stop(function () use ($scheduler, $db, $lock, $latch, &$other) {
        $db->run($db->locking($lock));
        runUntilHeld($scheduler, $latch, $other = $scheduler->spawn(fn () => $db->column($latch->query("'other'"))));
    });
    $latch->open();
    resultOf($other) === '["other"]' || $faults[] = "another's query";
    $check("behind another's query", $lock);

    if ($db->server === 'mysql') {
        $table = $db->newTable();
        $stop(fn () => $db->run("LOCK TABLES {$table} WRITE"));
        $observer->run('SET lock_wait_timeout = 0');
        $observer->names($table);
        $check('LOCK TABLES', $lock);
    }
    show($name, $faults);

    $stop(fn () => $db->run($db->locking('n') . " FROM (SELECT " . ($db->server === 'mysql' ? "'{$lock}'" : $lock) . ' n) names'));
    runUntil($scheduler, 'the server sees the close', fn () => !$observer->isLocked($lock));
    echo '  an unknown name: ', strstr($db->id(), 'The connection was lost'), "\n";
}
?>
--EXPECT--
PDO MySQL: []
  an unknown name: The connection was lost when a task was stopped with a lock that only closing could release
mysqli: []
  an unknown name: The connection was lost when a task was stopped with a lock that only closing could release
PDO pgsql: []
  an unknown name: The connection was lost when a task was stopped with a lock that only closing could release
pgsql: []
  an unknown name: The connection was lost when a task was stopped with a lock that only closing could release
