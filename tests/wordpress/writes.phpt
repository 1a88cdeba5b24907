--TEST--
WordPress on MariaDB: tasks that write leave the rows and the cache as serial code does
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

compareRuns(<<<'PHP'
    $sorted = function ($list) { sort($list); return $list; };
    $tea = get_cat_ID('tea');
    say('slugs', $sorted(runJobs(...jobs([1, 2, 3], fn () => get_post(wp_insert_post(['post_title' => 'Same', 'post_status' => 'publish', 'post_category' => [$tea]]))->post_name))));
    check('fields of one post', fn () => wp_update_post(['ID' => 101, 'post_title' => 'New']), fn () => wp_update_post(['ID' => 101, 'post_excerpt' => 'Short']));
    say('afterwards', [get_post(101)->post_title, get_post(101)->post_excerpt]);
    check('one meta key', ...jobs(['a', 'b'], fn ($value) => (bool) update_post_meta(102, 'colour', $value)));
    say('afterwards', get_post_meta(102, 'colour'));
    check('one option', ...jobs(['a', 'b'], fn ($value) => add_option('first', $value)));
    say('afterwards', get_option('first'));
    check('one login', ...jobs([1, 2], fn () => is_wp_error(wp_create_user('cat', 'test'))));
    check('one address', ...jobs(['dan', 'eve'], fn ($login) => is_wp_error(wp_create_user($login, 'test', 'same@shop.test'))));
    check('a new tag', ...jobs([1, 2, 3], fn ($n) => count(wp_get_post_tags(wp_insert_post(['post_title' => "tagged $n", 'tags_input' => ['new', "own$n"]])))));
    runJobs(...jobs([101, 102, 103, 104], function ($id) {
        wp_schedule_single_event(time() + 1000, "event_$id");
        stick_post($id);
        set_theme_mod("mod_$id", 1);
        (new WP_User(3))->add_cap("cap_$id");
        WP_Session_Tokens::get_instance(2)->create(time() + 1000);
        update_option('visits', get_option('visits', 0) + 1);
    }));
    wp_cache_flush();
    say('read, changed and written', [
        count(array_filter([101, 102, 103, 104], fn ($id) => wp_next_scheduled("event_$id"))), count(get_option('sticky_posts')),
        count(preg_grep('/^mod_/', array_keys(get_theme_mods()))), count(preg_grep('/^cap_/', array_keys((new WP_User(3))->caps))),
        count(WP_Session_Tokens::get_instance(2)->get_all()), (int) get_option('visits'),
    ]);
    add_action('add_option_left', fn () => get_option('right'));
    add_action('add_option_right', fn () => get_option('left'));
    check('writers that read each other', ...jobs(['left', 'right'], fn ($name) => add_option($name, 1)));
    runJobs(...jobs([1, 2, 3], fn () => do_blocks('<!-- wp:navigation /-->')));
    say('at most one fallback menu', count(get_posts(['post_type' => 'wp_navigation'])) <= 1);

    // The first count is read at once and written late.
    add_action('edit_term_taxonomy', function () { static $calls = 0; $calls++ || usleep(100_000); });
    wp_defer_term_counting(true);
    check('counts', ...jobs([104, 105], fn ($id) => count(wp_set_post_categories($id, [$tea], true))));
    wp_defer_term_counting(false);
    say('afterwards', get_term($tea)->count);

    get_option('later');
    add_filter('query', fn ($query) => str_contains($query, "'missing'") && !usleep(50_000) ? $query : $query);
    check('a missing option', fn () => get_option('missing'), fn () => add_option('later', 'there', '', false));
    say('afterwards', get_option('later'));

    // The reader gets its rows before the write, and caches them after it.
    wp_cache_delete(103, 'post_meta');
    runJobs(function () {
        add_filter('query', $slow = fn ($query) => str_replace('WHERE post_id IN (103)', 'WHERE post_id IN (103) AND NOT SLEEP(0.1)', $query));
        get_post_meta(103, 'price');
        remove_filter('query', $slow);
    }, fn () => [usleep(20_000), update_post_meta(103, 'price', 1)]);
    say('a row that changed while it was read', get_post_meta(103, 'price'));
    PHP);
?>
--EXPECT--
slugs: ["same","same-2","same-3"]
fields of one post: [101,101]
afterwards: ["New","Short"]
one meta key: [true,true]
afterwards: ["b"]
one option: [true,false]
afterwards: "a"
one login: [false,true]
one address: [false,true]
a new tag: [2,2,2]
read, changed and written: [4,4,4,4,4,4]
writers that read each other: [true,true]
at most one fallback menu: true
counts: [1,1]
afterwards: 8
a missing option: [false,true]
afterwards: "there"
a row that changed while it was read: ["1"]
without the package: as serial
with the package: as serial
