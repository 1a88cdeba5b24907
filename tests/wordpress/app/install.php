<?php

declare(strict_types=1);

// Fills an empty database: run it as a single site, and then as a network.

if (getenv('SITE_IS_NETWORK') !== '1') {
    define('WP_INSTALLING', true);
}
require __DIR__ . '/wp-config.php';
require_once ABSPATH . 'wp-admin/includes/upgrade.php';

if (is_multisite()) {
    foreach (['two' => 'editor', 'three' => 'subscriber'] as $name => $role) {
        switch_to_blog(
            $site = wp_insert_site(['domain' => 'shop.test', 'path' => "/{$name}/", 'title' => $name, 'user_id' => 1]),
        );
        add_role("only_{$name}", $name);
        add_user_to_blog($site, get_user_by('login', 'ann')->ID, $role);
        wp_insert_post(['import_id' => 101, 'post_title' => "News of {$name}", 'post_status' => 'publish']);
        restore_current_blog();
    }
    return;
}

wp_install('Shop', 'admin', 'admin@shop.test', false, user_password: 'test');
foreach (['ann' => 'author', 'bob' => 'subscriber'] as $login => $role) {
    wp_insert_user([
        'user_login' => $login,
        'user_pass' => 'test',
        'user_email' => "{$login}@shop.test",
        'role' => $role,
    ]);
}

// Posts 101 to 103 are tea, 104 to 108 coffee, and 109 to 115 cocoa.
$number = 100;
foreach (['tea' => 3, 'coffee' => 5, 'cocoa' => 7] as $drink => $count) {
    $category = wp_insert_term($drink, 'category')['term_id'];
    for ($i = 1; $i <= $count; $i++) {
        wp_insert_post([
            'import_id' => ++$number,
            'post_title' => "{$drink} {$i}",
            'post_content' => "About {$drink} {$i}\n\nMore",
            'post_status' => 'publish',
            'post_date' => date('Y-m-d H:i:s', 1_600_000_000 + ($number * 86_400)),
            'post_author' => 1 + ($i % 2),
            'post_category' => [$category],
            'meta_input' => ['price' => $number * 2],
        ]);
    }
}

foreach ($wpdb->tables('ms_global') as $table => $name) {
    $wpdb->{$table} = $name;
}
install_network();
populate_network(1, 'shop.test', 'admin@shop.test', 'Shops');
