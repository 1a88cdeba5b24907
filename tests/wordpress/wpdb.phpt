--TEST--
WordPress on MariaDB: each task has its own rows, ids and errors of $wpdb
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

compareRuns(<<<'PHP'
    $wpdb->query('CREATE TABLE notes (id INT AUTO_INCREMENT PRIMARY KEY, text VARCHAR(20) UNIQUE) CHARSET utf8mb4');
    $wpdb->query('CREATE PROCEDURE twice(n INT) BEGIN SELECT n * 2; END');
    $wpdb->get_results('CALL twice(1)');
    check('rows', ...jobs([1, 2, 3], fn ($n) => $wpdb->get_col($wpdb->prepare('SELECT ID, SLEEP(0.001) FROM wp_posts WHERE ID > 100 ORDER BY ID LIMIT %d', $n))));
    check('properties', ...jobs(['a', 'é', 'c'], function ($text) use ($wpdb) {
        $wpdb->insert('notes', ['text' => $text]);
        pause(3);
        [$id, $count] = [$wpdb->insert_id, $wpdb->rows_affected];
        $wpdb->query("SELECT text AS `$text` FROM notes WHERE id = $id");
        pause(3);
        return [$count, $wpdb->num_rows, $wpdb->get_var(), $wpdb->get_col_info()];
    }));
    check(
        'errors',
        function () use ($wpdb) {
            $old = $wpdb->suppress_errors();
            $result = $wpdb->insert('notes', ['text' => 'a']);
            pause(3);
            $wpdb->suppress_errors($old);
            return [$result, substr($wpdb->last_error, 0, 15)];
        },
        fn () => [ask($wpdb->suppress_errors), $wpdb->last_error],
    );
    check('invalid text', fn () => $wpdb->insert('notes', ['text' => 'ö']), fn () => $wpdb->query("INSERT INTO notes (text) VALUES ('\xff')"));
    check('procedures', ...jobs([2, 3, 4], fn ($n) => $wpdb->get_var("CALL twice($n)")));
    check('transactions', ...jobs(['COMMIT', 'ROLLBACK'], function ($end) use ($wpdb) {
        $wpdb->query('START TRANSACTION');
        $wpdb->insert('notes', ['text' => $end]);
        ask();
        return $wpdb->query($end);
    }));
    $wpdb->query('START TRANSACTION');
    check('in the caller\'s transaction', ...jobs(['x', 'y'], fn ($text) => $wpdb->insert('notes', ['text' => $text])));
    $wpdb->query('ROLLBACK');
    say('kept', $wpdb->get_col('SELECT text FROM notes ORDER BY text'));
    $wpdb->query("SET time_zone = '+03:00'");
    check('session', ...jobs([1, 2, 3], fn () => $wpdb->get_var('SELECT CONCAT(@@time_zone, @@character_set_client, @@sql_mode LIKE "%STRICT%", SLEEP(0.01))')));
    $second = new wpdb(DB_USER, DB_PASSWORD, DB_NAME, DB_HOST);
    check('a second wpdb', ...jobs([1, 2, 3], fn ($n) => $second->get_col("SELECT $n FROM (SELECT SLEEP(0.001)) t")));
    check('closed and opened', fn () => $second->close() && $second->db_connect());
    say('afterwards', $second->get_var($second->prepare('SELECT %s', 'open')));
    $server = new wpdb(DB_USER, DB_PASSWORD, DB_NAME, DB_HOST);
    $server->query('KILL ' . $second->get_var('SELECT CONNECTION_ID()'));
    check('reconnect', ...jobs([1, 2, 3], fn ($n) => $second->get_var("SELECT $n")));
    say('one new connection', count(array_unique([...runJobs(...jobs([1, 2], fn () => $second->get_var('SELECT CONNECTION_ID()'))), $second->get_var('SELECT CONNECTION_ID()')])));
    PHP);
?>
--EXPECT--
rows: [["101"],["101","102"],["101","102","103"]]
properties: [[1,1,"a",["a"]],[1,1,"é",["é"]],[1,1,"c",["c"]]]
errors: [[false,"Duplicate entry"],[false,""]]
invalid text: [1,false]
procedures: ["4","6","8"]
transactions: [0,0]
in the caller's transaction: [1,1]
kept: ["a","c","COMMIT","é","ö"]
session: ["+03:00utf8mb400","+03:00utf8mb400","+03:00utf8mb400"]
a second wpdb: [["1"],["2"],["3"]]
closed and opened: [true]
afterwards: "open"
reconnect: ["1","2","3"]
one new connection: 1
without the package: as serial
with the package: as serial
