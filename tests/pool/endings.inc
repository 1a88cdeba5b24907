<?php

declare(strict_types=1);

/** Calls $end inside one pool's $create, while each client's pool has tasks in every state. */
function endWithPoolsAtWork(Closure $end): void
{
    $scheduler = new Scheduler(grace: 0.05);
    $databases = array_map(fn ($client) => new Database($client), Database::CLIENTS);
    $ready = 0;
    register_shutdown_function(function () use ($databases) {
        ini_set('error_log', '/dev/null');
        show('shutdown code can query', array_map(fn ($db) => (new Scheduler())->spawn(fn () => $db->value('SELECT 1'))->await(), $databases));
        show('committed', array_map(fn ($db) => $db->takeNames(), $databases));
    });
    foreach ($databases as $db) {
        $db->pooled(4, fn () => $db->created === 3 ? sleep(60) : $db->connect());
        $insert = $db->connection->prepare("INSERT INTO {$db->table} (name) VALUES ('lost')");
        $scheduler->spawn(function () use ($db, $insert, $scheduler, &$ready) {
            $db->setVariable('changed');
            $db->begin();
            $insert->execute();
            $ready++;
            sleep(60);
        });
        foreach (range(1, 4) as $_) {
            $scheduler->spawn(fn () => $db->run($db->isMysql ? 'SELECT SLEEP(20)' : 'SELECT pg_sleep(20)'));
        }
    }
    $last = new Database('mysql');
    $last->pooled(2, $end);
    $scheduler->spawn(function () use ($databases, $last, &$ready) {
        waitUntil(function () use ($databases, &$ready) {
            return $ready === count($databases) && min(array_column($databases, 'created')) === 3;
        });
        $last->setVariable('needs a sibling');
    });
    $scheduler->run();
}
