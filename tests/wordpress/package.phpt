--TEST--
WordPress on MariaDB: the package overlaps queries, on connections that are set up alike
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

// Each query ends only once it has seen the two others on the server.
$overlap = <<<'PHP'
    $wpdb->query('CREATE FUNCTION meet(name TEXT) RETURNS INT NOT DETERMINISTIC READS SQL DATA BEGIN
        DECLARE tries INT DEFAULT 0;
        DECLARE met INT DEFAULT 0;
        WHILE NOT met AND tries < 500 DO
            SET tries = tries + 1 + SLEEP(0.01), met = (SELECT COUNT(*) >= 3 FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND COMMAND = "Query");
        END WHILE;
        RETURN met + SLEEP(0.1);
    END');
    $overlap = fn ($label) => say($label, runJobs(...jobs([1, 2, 3], fn () => $wpdb->get_var('SELECT CONCAT(meet(""), @@time_zone, @@character_set_client, @@sql_mode LIKE "%STRICT%")'))));

    PHP;
echo inWordPress($overlap . <<<'PHP'
    $overlap('booted early');
    $wpdb->query("SET time_zone = '+03:00'");
    $overlap('after a SET');
    $wpdb->close();
    $wpdb->db_connect();
    $overlap('on a new connection');
    say('filters of copies', count($wp_filter['query']->callbacks[0]));

    add_action('scheduler_task_failed', fn ($error, $task) => say('reported', [$error->getMessage(), $task->name()]), 10, 2);
    $scheduler = new Scheduler();
    $scheduler->spawn(fn () => throw new Failure('unobserved'), name: 'audit');
    $scheduler->run();
    PHP, connections: 8);

$load = 'require ' . var_export(__DIR__ . '/../../php/src/WordPress/Plugin.php', true) . ';';
echo inWordPress($load . $overlap . <<<'PHP'
    $wpdb->query("SET time_zone = '+04:00'");
    Scheduler\WordPress\Plugin::boot();
    $overlap('booted late');
    attempt('no connections', fn () => Scheduler\WordPress\Plugin::boot(0));
    PHP);
echo inWordPress(<<<'PHP'
    say('at most two', count(array_unique(runJobs(...jobs(range(1, 6), fn () => $wpdb->get_var('SELECT CONNECTION_ID(), SLEEP(0.1)'))))));
    PHP, connections: 2);
echo inWordPress('', first: "$load attempt('too early', Scheduler\WordPress\Plugin::boot(...));");
?>
--EXPECT--
booted early: ["1SYSTEMutf8mb40","1SYSTEMutf8mb40","1SYSTEMutf8mb40"]
after a SET: ["1+03:00utf8mb40","1+03:00utf8mb40","1+03:00utf8mb40"]
on a new connection: ["1SYSTEMutf8mb40","1SYSTEMutf8mb40","1SYSTEMutf8mb40"]
filters of copies: 1
reported: ["unobserved","audit"]
booted late: ["1+04:00utf8mb40","1+04:00utf8mb40","1+04:00utf8mb40"]
no connections: throws ValueError
at most two: 2
too early: throws LogicException
