--TEST--
A WordPress network on MariaDB: the user, the site and the locale follow the task
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

compareRuns(isNetwork: true, code: <<<'PHP'
    $as = function ($id, $work) {
        $previous = get_current_user_id();
        wp_set_current_user($id);
        $result = $work(ask());
        wp_set_current_user($previous);
        return $result;
    };
    check('users', ...jobs([1, 2, 3, 0], fn ($id) => $as($id, fn () => [$GLOBALS['user_login'], current_user_can('manage_options'), current_user_can('publish_posts')])));
    check('unfiltered HTML', ...jobs([2, 1], fn ($id) => $as($id, fn () => get_post(wp_insert_post(['post_title' => "by $id", 'post_content' => '<script>1</script>']))->post_content)));

    wp_set_current_user(2);
    $wpdb->tables[] = 'orders';
    check('sites', ...jobs([2, 3, 1], function ($site) use ($wpdb) {
        switch_to_blog($site);
        ask();
        $seen = [get_option('blogname'), get_the_title(101), current_user_can('edit_others_posts'), current_user_can('edit_posts'), array_values(preg_grep('/only/', array_keys(wp_roles()->roles)))];
        $seen[] = runJobs(fn () => [ask($wpdb->posts), update_option('mark', "of $site")]);
        $site === 1 || $seen[] = $wpdb->orders;
        restore_current_blog();
        return [...$seen, get_the_title(101), ms_is_switched()];
    }));
    say('afterwards', [wp_get_current_user()->roles, ...array_map(fn ($site) => get_blog_option($site, 'mark'), [1, 2, 3])]);
    check('a role that is added', fn () => [get_blog_option(2, 'mark'), add_role('packer', 'Packer')->name], fn () => get_blog_option(3, 'mark'));
    say('afterwards', wp_roles()->is_role('packer'));

    check('locales', ...jobs(['de_DE', 'fr_FR', null], function ($locale) {
        $locale && switch_to_locale($locale);
        ask();
        $seen = [get_locale(), __('Hello')];
        $locale && restore_previous_locale();
        return [...$seen, __('Hello')];
    }));
    check('a domain that is loaded', fn () => load_textdomain('shop', WP_LANG_DIR . '/fr_FR.mo'), ask(...));
    say('afterwards', __('Hello', 'shop'));
    check('suspended caches', function () {
        wp_suspend_cache_addition(true);
        wp_suspend_cache_invalidation();
        ask();
        wp_suspend_cache_invalidation(false);
        return wp_suspend_cache_addition(false);
    }, fn () => [wp_suspend_cache_addition(), (bool) ($GLOBALS['_wp_suspend_cache_invalidation'] ?? false)]);
    PHP);

echo inWordPress(isNetwork: true, code: <<<'PHP'
    (new Scheduler())->all([fn () => [wp_set_current_user(1), switch_to_blog(2), switch_to_locale('de_DE')]]);
    say('never restored', [get_current_user_id(), get_option('blogname'), __('Hello'), apply_filters('content_save_pre', '<script>1</script>')]);
    PHP);
?>
--EXPECT--
users: [["admin",true,true],["ann",false,true],["bob",false,false],["",false,false]]
unfiltered HTML: ["1","<script>1</script>"]
sites: [["two","News of two",true,true,["only_two"],[["wp_2_posts",true]],"wp_2_orders","tea 1",false],["three","News of three",false,false,["only_three"],[["wp_3_posts",true]],"wp_3_orders","tea 1",false],["Shop","tea 1",false,true,[],[["wp_posts",true]],"tea 1",false]]
afterwards: [["author"],"of 1","of 2","of 3"]
a role that is added: [["of 2","packer"],"of 3"]
afterwards: true
locales: [["de_DE","Hallo","Hello"],["fr_FR","Bonjour","Hello"],["en_US","Hello","Hello"]]
a domain that is loaded: [true,null]
afterwards: "Bonjour"
suspended caches: [false,[false,false]]
without the package: as serial
with the package: as serial
never restored: [0,"Shop","Hello","1"]
