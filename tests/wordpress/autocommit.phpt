--TEST--
WordPress on MariaDB: without autocommit, a rollback replaces the connection that a deadline cut, and autocommit stays off
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

foreach ([0, 8] as $connections) {
    echo inWordPress(<<<'PHP'
        $s = new Scheduler();
        $wpdb->suppress_errors();
        $rename = fn ($id) => $wpdb->update('wp_posts', ['post_title' => 'half'], ['ID' => $id]);
        $work = function () use ($wpdb, $s, $rename) {
            $wpdb->query('SET autocommit = 0');
            $results = [$rename(101), outcome(fn () => $s->timeout(0.1, fn () => $wpdb->query('DO SLEEP(30)'))), $rename(102)];
            $wpdb->query('ROLLBACK');
            $results = [...$results, $rename(103), $wpdb->get_var('SELECT @@autocommit')];
            $wpdb->query('ROLLBACK');
            $wpdb->query('SET autocommit = 1');
            return $results;
        };
        say('before the first spawn', $work());
        say('in a task', $s->all([$work])[0]);
        say('outside tasks', $work());
        say('afterwards', $wpdb->get_col('SELECT post_title FROM wp_posts WHERE ID IN (101, 102, 103) ORDER BY ID'));
        PHP, $connections);
}
?>
--EXPECT--
before the first spawn: [1,"throws TimeoutException",false,1,"0"]
in a task: [1,"throws TimeoutException",false,1,"0"]
outside tasks: [1,"throws TimeoutException",false,1,"0"]
afterwards: ["tea 1","tea 2","tea 3"]
before the first spawn: [1,"throws TimeoutException",false,1,"0"]
in a task: [1,"throws TimeoutException",false,1,"0"]
outside tasks: [1,"throws TimeoutException",false,1,"0"]
afterwards: ["tea 1","tea 2","tea 3"]
