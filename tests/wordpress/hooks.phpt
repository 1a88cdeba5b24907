--TEST--
WordPress on MariaDB: a filter for one call is its task's own, and one that is left reaches the caller
--SKIPIF--
<?php require __DIR__ . '/wordpress.inc'; skipWithoutWordPress(); ?>
--FILE--
<?php
require __DIR__ . '/wordpress.inc';

compareRuns(<<<'PHP'
    add_filter('label', fn ($text) => ask($text) . ' ten', 10);
    add_filter('label', fn ($text) => ask($text) . ' ' . current_filter(), 20);
    add_action('event', fn ($name) => ask());
    check('one hook', ...jobs(['a', 'b', 'c'], fn ($text) => apply_filters('label', $text)), ...[fn () => [do_action('event', 'x'), doing_filter('label')]]);
    say('counted', did_action('event'));
    check('for one call', ...jobs([102, 105, 0], function ($id) {
        $id && add_filter('posts_where', $only = fn ($where) => "$where AND ID = $id");
        ask();
        $count = (new WP_Query(['post_type' => 'post']))->found_posts;
        $id && remove_filter('posts_where', $only);
        return $count;
    }));
    check(
        'removed for one call',
        function () {
            remove_filter('the_title', 'wptexturize');
            $title = apply_filters('the_title', ask('a -- b'), 0);
            add_filter('the_title', 'wptexturize');
            return $title;
        },
        fn () => apply_filters('the_title', 'a -- b', 0),
    );
    add_filter('gone', 'strtoupper');
    check(
        'left',
        fn () => add_filter('label', 'strtoupper', 30),
        fn () => runJobs(fn () => add_filter('fresh', 'ucfirst'), ask(...)) ? apply_filters('fresh', 'nested') : 0,
        fn () => remove_all_filters('gone'),
        fn () => outcome(fn () => runJobs(function () { add_filter('failed', 'strrev'); throw new Failure('late'); })),
    );
    say('afterwards', [apply_filters('label', 'a'), apply_filters('fresh', 'a'), apply_filters('gone', 'a'), apply_filters('failed', 'ab')]);
    add_filter('fan_out', fn ($texts) => runJobs(...jobs($texts, fn ($text) => apply_filters('label', $text) . ' in ' . current_filter())));
    add_filter('fan_out', 'array_reverse', 11);
    say('from inside a hook', apply_filters('fan_out', ['a', 'b']));
    PHP);

echo inWordPress(<<<'PHP'
    (new Scheduler())->settle([function () {
        add_filter('the_title', '__return_empty_string');
        wp_set_current_user(1);
        Scheduler::current()->sleep(INF);
    }], timeout: 0.05);
    say('after a cancelled task', [get_the_title(101), get_current_user_id()]);
    PHP);
?>
--EXPECT--
one hook: ["a ten label","b ten label","c ten label",[null,false]]
counted: 1
for one call: [1,1,16]
removed for one call: ["a -- b","a &#8212; b"]
left: [true,"Nested",true,"throws Failure(late)"]
afterwards: ["A TEN LABEL","A","a","ba"]
from inside a hook: ["B TEN LABEL in fan_out","A TEN LABEL in fan_out"]
without the package: as serial
with the package: as serial
after a cancelled task: ["tea 1",0]
