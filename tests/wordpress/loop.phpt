--TEST--
WordPress on MariaDB: queries, the loop, blocks and shortcodes in tasks
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

compareRuns(<<<'PHP'
    $drinks = ['tea', 'coffee', 'cocoa'];
    check('paged queries', ...jobs($drinks, function ($drink) {
        $query = new WP_Query(['category_name' => $drink, 'posts_per_page' => 2, 'paged' => 2]);
        return [$query->found_posts, array_column($query->posts, 'post_title')];
    }));
    wp(['category_name' => 'tea']);
    check('loops', ...jobs($drinks, function ($drink) {
        for ($query = new WP_Query(['category_name' => $drink, 'posts_per_page' => 2]); $query->have_posts(); ) {
            $query->the_post();
            ask();
            $seen[] = get_the_title() . ' by ' . get_the_author() . ': ' . substr(get_the_content(), 0, 13);
        }
        wp_reset_postdata();
        return $seen;
    }));
    check('the main loop', ...jobs([1, 2], function () {
        while (have_posts()) {
            the_post();
            $ids[] = ask(0) + get_the_ID();
        }
        wp_reset_postdata();
        $GLOBALS['post'] = $GLOBALS['wp_query']->post = get_post(103);
        return $ids;
    }));
    check('query_posts', ...jobs($drinks, function ($drink) {
        query_posts(['category_name' => $drink]);
        $found = [ask(), is_category($drink), $GLOBALS['wp_query']->found_posts];
        wp_reset_query();
        return $found;
    }));

    add_shortcode('slow', fn ($attributes) => ask($attributes[0]) . get_the_ID());
    register_block_type('shop/slow', ['supports' => ['color' => true], 'render_callback' => function ($attributes) {
        ask();
        isset($attributes['style']) || wp_enqueue_style($attributes['sheet'], "/{$attributes['sheet']}.css");
        return $attributes['sheet'] === 'empty' ? ask('') : '<b ' . get_block_wrapper_attributes() . '></b>';
    }]);
    $shared = wp_insert_post(['post_type' => 'wp_block', 'post_status' => 'publish', 'post_content' => '[slow shared]<!-- wp:shop/slow {"sheet":"s"} /-->']);
    $render = fn ($content) => trim(apply_filters('the_content', $content));
    add_filter('the_content', 'ask', 9);
    add_filter('pre_oembed_result', fn ($html, $url) => ask("<i>$url</i>"), 10, 2);
    check('content', ...jobs([
        "plain\n\n[slow text]",
        '<!-- wp:shop/slow {"sheet":"a","className":"first"} /-->',
        '<!-- wp:shop/slow {"sheet":"b","className":"second"} /-->',
        "<!-- wp:block {\"ref\":$shared} /-->",
        "<!-- wp:block {\"ref\":$shared} /-->",
        "more\n\ntext",
        '[embed]http://video.test/1[/embed]',
    ], $render));
    check('assets', ...jobs(['empty', 'c'], fn ($sheet) => do_blocks("<!-- wp:shop/slow {\"sheet\":\"$sheet\"} /-->")));
    say('enqueued', array_map(wp_style_is(...), ['a', 'b', 'c', 's']));
    check('added shortcode', fn () => add_shortcode('new', fn () => 'works'), ask(...));
    say('afterwards', do_shortcode('[new] [slow too]'));

    add_action('rest_api_init', function () {
        ask();
        register_rest_route('shop', '/late', ['callback' => fn () => apply_filters('shop_answer', ''), 'permission_callback' => '__return_true']);
        add_filter('shop_answer', fn () => 'registered');
    });
    check('REST', ...jobs([1, 2], fn () => rest_do_request('/shop/late')->get_data()), ...jobs([104, 103], fn ($id) => rest_do_request("/wp/v2/posts/$id")->get_data()['content']['rendered']));
    PHP);
?>
--EXPECT--
paged queries: [[3,["tea 1"]],[5,["coffee 3","coffee 2"]],[7,["cocoa 5","cocoa 4"]]]
loops: [["tea 3 by ann: About tea 3\n\n","tea 2 by admin: About tea 2\n\n"],["coffee 5 by ann: About coffee ","coffee 4 by admin: About coffee "],["cocoa 7 by ann: About cocoa 7","cocoa 6 by admin: About cocoa 6"]]
the main loop: [[103,102,101],[103,102,101]]
query_posts: [[null,true,3],[null,true,5],[null,true,7]]
content: ["<p>plain</p>\ntext103","<b class=\"first wp-block-shop-slow\"></b>","<b class=\"second wp-block-shop-slow\"></b>","shared103<b class=\"wp-block-shop-slow\"></b>","shared103<b class=\"wp-block-shop-slow\"></b>","<p>more</p>\n<p>text</p>","<p><i>http://video.test/1</i></p>"]
assets: ["","<b class=\"wp-block-shop-slow\"></b>"]
enqueued: [true,true,true,true]
added shortcode: [null,null]
afterwards: "works too103"
REST: ["registered","registered","<p>About coffee 1</p>\n<p>More</p>\n","<p>About tea 3</p>\n<p>More</p>\n"]
without the package: as serial
with the package: as serial
