--TEST--
WordPress on MariaDB: a deadline cuts one query, and never lets a transaction go on elsewhere
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

foreach ([0, 8] as $connections) {
    echo inWordPress(<<<'PHP'
        $s = new Scheduler();
        $wpdb->suppress_errors();
        $cut = fn () => outcome(fn () => $s->timeout(0.1, fn () => $wpdb->query('DO SLEEP(30)')));
        $title = fn ($id) => fn () => $wpdb->get_var("SELECT post_title FROM wp_posts WHERE ID = $id");
        foreach (['kept' => '30000', 'closed' => '0'] as $label => $patience) {
            ini_set('fiber_scheduler.cancel_ms', $patience);
            say("connection $label", [...$s->all([$cut, $title(101), $title(102)]), $title(103)()]);
        }

        $rename = fn ($id) => $wpdb->update('wp_posts', ['post_title' => 'half'], ['ID' => $id]);
        $transaction = function () use ($wpdb, $s, $rename, $cut) {
            $wpdb->query('START TRANSACTION');
            $results = [$rename(101), ...$s->all([$cut, fn () => [pause(3), $rename(102)][1]]), $rename(103), $wpdb->query('COMMIT')];
            $wpdb->query('ROLLBACK');
            return $results;
        };
        say('a transaction in a task', $s->all([$transaction])[0]);
        say('outside tasks', $transaction());
        say('afterwards', array_map(fn ($id) => $title($id)(), [101, 102, 103]));
        PHP, $connections);
    foreach (['START TRANSACTION', 'SET autocommit = 0'] as $begin) {
        echo inWordPress("\$begin = '$begin';" . <<<'PHP'
            $wpdb->suppress_errors();
            $rename = fn ($id) => $wpdb->update('wp_posts', ['post_title' => 'half'], ['ID' => $id]);
            $wpdb->query($begin);
            $results = [$rename(101), outcome(fn () => (new Scheduler())->timeout(0.1, fn () => $wpdb->query('DO SLEEP(30)'))), $rename(102)];
            say("$begin before the first spawn", [...$results, str_contains($wpdb->last_error, 'must be rolled back'), $wpdb->query('COMMIT'), $wpdb->query('ROLLBACK')]);
            say('afterwards', $wpdb->get_col('SELECT post_title FROM wp_posts WHERE ID IN (101, 102) ORDER BY ID'));
            PHP, $connections);
    }
}
?>
--EXPECT--
connection kept: ["throws TimeoutException","tea 1","tea 2","tea 3"]
connection closed: ["throws TimeoutException","tea 1","tea 2","tea 3"]
a transaction in a task: [1,"throws TimeoutException",false,false,false]
outside tasks: [1,"throws TimeoutException",false,false,false]
afterwards: ["tea 1","tea 2","tea 3"]
START TRANSACTION before the first spawn: [1,"throws TimeoutException",false,true,false,0]
afterwards: ["tea 1","tea 2"]
SET autocommit = 0 before the first spawn: [1,"throws TimeoutException",false,true,false,0]
afterwards: ["tea 1","tea 2"]
connection kept: ["throws TimeoutException","tea 1","tea 2","tea 3"]
connection closed: ["throws TimeoutException","tea 1","tea 2","tea 3"]
a transaction in a task: [1,"throws TimeoutException",false,false,false]
outside tasks: [1,"throws TimeoutException",false,false,false]
afterwards: ["tea 1","tea 2","tea 3"]
START TRANSACTION before the first spawn: [1,"throws TimeoutException",false,true,false,0]
afterwards: ["tea 1","tea 2"]
SET autocommit = 0 before the first spawn: [1,"throws TimeoutException",false,true,false,0]
afterwards: ["tea 1","tea 2"]
