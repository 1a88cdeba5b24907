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
}
?>
--EXPECT--
TODO
